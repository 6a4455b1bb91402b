#include "formats/compressed/decoded_source.h"

#include "formats/parsing/limits.h"

#define PAGE (4 * KIB)
#define STEP (64 * KIB)
#define RECENT (8 * MIB)
#define KEPT_PAGES_MAX (32 * MIB / PAGE)

struct kept_page {
    uint64_t offset;
    uint8_t *bytes;
};

static int start_pass(struct decoded_source *content)
{
    decoder_close(TAKE(content->decoder, NULL));
    content->decoded = 0;
    if (++content->passes > LIMIT_DECODING_PASSES)
        return -E2BIG;
    return decoder_open(content->packed, &content->decoder);
}

/* Goes on until `recent` has the byte at `offset`, or the stream stops. */
static int decode_past(struct decoded_source *content, uint64_t offset)
{
    uint64_t packed = content->packed.end - content->packed.start;
    while (content->decoded <= offset && decoder_state(content->decoder) == STREAM_GOES_ON) {
        if (content->decoded > LIMIT_CONTENT_BYTES + LIMIT_CONTENT_RATIO * packed)
            return -E2BIG;
        uint8_t *step = content->recent + content->decoded % RECENT;
        ssize_t given = decoder_read(content->decoder, step, STEP);
        if (given < 0)
            return (int)given;
        memset(step + given, 0, STEP - given);
        content->decoded += given;
    }
    return 0;
}

static int compare_offsets(const void *page, const void *offset)
{
    return ORDER(((const struct kept_page *)page)->offset, *(const uint64_t *)offset);
}

/* A page that cannot be kept costs only time. */
static void keep_page(struct decoded_source *content, size_t place, struct kept_page page)
{
    uint8_t *copy = content->kept.count < KEPT_PAGES_MAX ? malloc(PAGE) : NULL;
    if (!copy || VEC_PUSH(&content->kept, page) < 0) {
        free(copy);
        return;
    }
    struct kept_page *slot = content->kept.items + place;
    memmove(slot + 1, slot, (content->kept.count - 1 - place) * sizeof *slot);
    *slot = (struct kept_page){page.offset, memcpy(copy, page.bytes, PAGE)};
}

static const uint8_t *find_page(struct decoded_source *content, uint64_t offset)
{
    size_t place = VEC_COUNT_BEFORE(&content->kept, &offset, compare_offsets);
    if (place < content->kept.count && content->kept.items[place].offset == offset)
        return content->kept.items[place].bytes;
    if (!content->error && offset + RECENT - STEP < content->decoded)
        content->error = start_pass(content);
    if (!content->error)
        content->error = decode_past(content, offset);
    if (content->error)
        return NULL;
    static const uint8_t zeros[PAGE];
    if (offset >= content->decoded)
        return offset < content->decoded + PAGE ? zeros : NULL;
    struct kept_page page = {offset, content->recent + offset % RECENT};
    keep_page(content, place, page);
    return page.bytes;
}

static int read_decoded(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
    for (size_t done = 0; done < length;) {
        size_t within = (offset + done) % PAGE, part = MIN(PAGE - within, length - done);
        const uint8_t *page = find_page(source->context, offset + done - within);
        if (!page)
            return -EIO;
        memcpy((uint8_t *)bytes + done, page + within, part);
        done += part;
    }
    return 0;
}

int decoded_source_open(struct decoded_source *content, const struct source *packed)
{
    *content = (struct decoded_source){
        .source = {.read = read_decoded, .size = LIMIT_FILE_BYTES, .context = content, .fd = -1},
        .packed = span_of(packed),
        .recent = malloc(RECENT),
    };
    return content->error = content->recent ? start_pass(content) : -ENOMEM;
}

int decoded_source_measure(struct decoded_source *content)
{
    if (!content->error)
        content->error = decode_past(content, UINT64_MAX);
    TRY(content->error);
    content->source.size = content->decoded;
    content->state = decoder_state(content->decoder);
    return 0;
}

void decoded_source_free(struct decoded_source *content)
{
    VEC_EACH (page, &content->kept)
        free(page->bytes);
    VEC_FREE(&content->kept);
    free(TAKE(content->recent, NULL));
    decoder_close(TAKE(content->decoder, NULL));
}
