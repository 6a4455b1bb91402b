#include "formats/compressed/decoded_check.h"

#include "formats/format.h"

/* Other files may start as these do. */
static bool has_short_signature(const char *compression)
{
    return str_equal(compression, "zlib") || str_equal(compression, "lzma");
}

/* The others may need a dictionary, a filter or more memory. */
static bool decodes_if_sound(const char *compression)
{
    return str_equal(compression, "gzip") || str_equal(compression, "bzip2");
}

static struct check judge(struct check outer, enum stream_state state, struct check inner)
{
    bool known = inner.format && !inner.compression;
    struct check check = known || inner.doubtful ? inner : (struct check){0};
    check.format = known ? inner.format : outer.compression;
    check.compression = outer.compression;
    if (state == STREAM_FOLLOWED && check.verdict != VERDICT_COMPLETE)
        return (struct check){.format = check.format, .compression = check.compression};
    if (state == STREAM_CUT && (known || !has_short_signature(outer.compression))) {
        check.verdict = VERDICT_INCOMPLETE;
        check.reason = "its compressed stream stops before its end";
        check.doubtful = check.left_open = false;
    } else if (state == STREAM_CUT || state == STREAM_FLUSHED) {
        /* A whole content can be loaded from a stream that was only flushed. */
        if (check.verdict == VERDICT_UNKNOWN)
            check.last_part = LAST_PART_MISSING;
    } else if (!known && !check.doubtful) {
        check.verdict = VERDICT_COMPLETE;
        check.last_part = LAST_PART_PRESENT;
    }
    return check;
}

int decoded_check(const struct source *packed, const char *name, struct decoded_source *content,
                  struct check *check)
{
    TRY(decoded_source_open(content, packed));
    /* This run has the pages kept that the next will need, which spares decoding twice. */
    format_check(&content->source, name);
    int result = decoded_source_measure(content);
    if (result == -EBADMSG && decodes_if_sound(check->compression)) {
        check->verdict = VERDICT_INCOMPLETE;
        check->reason = "its compressed stream is damaged";
        return 0;
    }
    TRY(result);
    struct check inner = format_check(&content->source, name);
    TRY(content->state == STREAM_CUT ? 0 : content->error);
    *check = judge(*check, content->state, inner);
    return 0;
}
