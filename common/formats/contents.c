#include "formats/contents.h"

#include "formats/compressed/decoded_check.h"
#include "formats/format.h"
#include "formats/parsing/parser.h"
#include "formats/tensors/elements.h"
#include "formats/zip/members.h"

/* An optimizer's step for each parameter, and a batch norm's count, say nothing of the run. */
static bool is_kept_per_layer(const char *name)
{
    const char *state = strstr(name, "state.");
    return str_ends(name, "num_batches_tracked") ||
           (state && strchr(state + strlen("state."), '.'));
}

static int add_rank_zero_values(const struct source *source, struct listing *listing)
{
    VEC_EACH (tensor, &listing->contents->tensors) {
        double value;
        if (tensor->rank || is_kept_per_layer(tensor->name))
            continue;
        int result = elements_first_value(source, tensor, &value);
        if (result == -ENOTSUP)
            continue;
        TRY(result);
        TRY(listing_add_scalar(listing, tensor->name, value));
    }
    return 0;
}

int contents_read_plain(const struct source *source, const char *name, struct contents *contents)
{
    *contents = (struct contents){0};
    struct listing listing = {.contents = contents, .file_size = source->size};
    int result = format_list(source, name, &listing);
    if (result == 0)
        result = members_list(span_of(source), &listing);
    /* What was found before a cut or an oddity stands. */
    if (result == 0 || result == -ENODATA || result == -EBADMSG)
        result = add_rank_zero_values(source, &listing);
    if (result != -E2BIG)
        return result;
    contents_free(contents);
    contents->past_limits = true;
    return 0;
}

int contents_read(const struct source *source, const char *name, struct contents *contents)
{
    TRY(contents_read_plain(source, name, contents));
    struct check check = contents->check;
    if (!check.compression)
        return 0;
    CLEANUP(decoded_source_free) struct decoded_source content = {0};
    int result = decoded_check(source, name, &content, &check);
    if (result == 0 && !content.error)
        result = contents_read_plain(&content.source, name, contents);
    result = content.error ? content.error : result;
    if (result < 0)
        contents_free(contents);
    VEC_EACH (tensor, &contents->tensors) {
        tensor->storage_offset = tensor->storage_length = tensor->text_length = 0;
        free(TAKE(tensor->map, NULL));
    }
    contents->check = check;
    contents->past_limits |= result == -E2BIG;
    return error_is_finding(result) ? 0 : result;
}

void contents_free(struct contents *contents)
{
    contents_release(contents);
}
