#include "formats/compressed/compression.h"

#include "formats/pickle/pickle.h"
#include "formats/tar.h"
#include "formats/zip/inflate.h"
#include "formats/zip/zip.h"

#define ZLIB_HEADER_SIZE 2
#define LZMA_HEADER_SIZE 13
#define XZ_HEADER_SIZE 12
#define LZMA_DEFAULT_PROPERTIES 0x5d

static const struct {
    const char *name, *signature;
    size_t length;
} compressions[] = {
    [COMPRESSION_GZIP] = {"gzip", "\x1f\x8b\x08", 3},
    [COMPRESSION_ZLIB] = {"zlib", "\x78", 1},
    [COMPRESSION_BZIP2] = {"bzip2", "BZh", 3},
    [COMPRESSION_XZ] = {"xz", "\xfd\x37zXZ", 6},
    [COMPRESSION_LZMA] = {"lzma", "\x5d\0\0", 3},
    [COMPRESSION_ZSTD] = {"zstd", "\x28\xb5\x2f\xfd", 4},
    [COMPRESSION_LZ4] = {"lz4", "\x04\x22\x4d\x18", 4},
};

/* What the short signatures leave open. */
static bool has_sound_header(enum compression compression, const uint8_t *bytes)
{
    switch (compression) {
    case COMPRESSION_ZLIB: /* a check of the header, and no preset dictionary */
        return (bytes[0] << 8 | bytes[1]) % 31 == 0 && !(bytes[1] & 0x20);
    case COMPRESSION_BZIP2: /* the level, and a block or the end */
        return bytes[3] >= '1' && bytes[3] <= '9' && (bytes[4] == 0x31 || bytes[4] == 0x17);
    case COMPRESSION_LZMA: /* the size of the dictionary */
        return __builtin_popcount((unsigned)load_le(bytes + 3, 2)) == 1;
    default:
        return true;
    }
}

enum compression compression_of(const uint8_t *bytes)
{
    for (enum compression each = COMPRESSION_GZIP; each < COUNT_OF(compressions); each++)
        if (memcmp(bytes, compressions[each].signature, compressions[each].length) == 0)
            return has_sound_header(each, bytes) ? each : COMPRESSION_NONE;
    return COMPRESSION_NONE;
}

const char *compression_name(enum compression compression)
{
    return compressions[compression].name;
}

bool compression_is_stub(const struct file_head *head)
{
    for (enum compression each = COMPRESSION_GZIP; each < COUNT_OF(compressions); each++)
        if (head->length < compressions[each].length &&
            memcmp(head->bytes, compressions[each].signature, head->length) == 0)
            return true;
    return false;
}

static void skip_gzip_header(struct cursor *cursor)
{
    enum { HAS_CRC = 2, HAS_EXTRA = 4, HAS_NAME = 8, HAS_COMMENT = 16 };
    cursor_skip(cursor, 3);
    uint8_t flags = cursor_byte(cursor);
    cursor_skip(cursor, 6);
    cursor_skip(cursor, flags & HAS_EXTRA ? cursor_le(cursor, 2) : 0);
    for (unsigned text = HAS_NAME; text <= HAS_COMMENT; text *= 2)
        while ((flags & text) && cursor_byte(cursor)) {
        }
    cursor_skip(cursor, flags & HAS_CRC ? 2 : 0);
}

/* A block is stored, or else starts with literal bytes after a token that counts them. */
static void skip_to_lz4_literals(struct cursor *cursor)
{
    enum { HAS_DICTIONARY = 1, HAS_SIZE = 8 };
    cursor_skip(cursor, 4);
    uint8_t flags = cursor_byte(cursor);
    cursor_skip(cursor, 2 + (flags & HAS_SIZE ? 8 : 0) + (flags & HAS_DICTIONARY ? 4 : 0));
    bool stored = cursor_le(cursor, 4) >> 31;
    if (!stored && cursor_byte(cursor) >> 4 == 15)
        while (cursor_byte(cursor) == 255) {
        }
}

/* Returns whether the first chunk is compressed. */
static bool skip_to_xz_chunk(struct cursor *cursor)
{
    cursor_skip(cursor, XZ_HEADER_SIZE);
    cursor_skip(cursor, 4 * (uint64_t)cursor_byte(cursor) + 3);
    bool compressed = cursor_byte(cursor) & 0x80;
    cursor_skip(cursor, compressed ? 4 : 2);
    if (compressed && cursor_byte(cursor) != LZMA_DEFAULT_PROPERTIES)
        cursor_fail(cursor, -EBADMSG);
    return compressed;
}

/* The range coder has learnt nothing yet, so each bit of the first two bytes is as likely as not,
 * if they differ from zero in their top bits as a pickle's and a zip's do. A flag precedes each. */
static void read_lzma_start(struct cursor *cursor, uint8_t *start)
{
    uint32_t range = UINT32_MAX, code = (uint32_t)cursor_be(cursor, 5), bits = 0;
    for (int i = 0; i < 18; i++) {
        if (!(range >> 24)) {
            range <<= 8;
            code = code << 8 | cursor_byte(cursor);
        }
        uint32_t half = range >> 11 << 10;
        bool bit = code >= half;
        range = bit ? range - half : half;
        code -= bit ? half : 0;
        bits = bits << 1 | bit;
    }
    start[0] = (uint8_t)(bits >> 9);
    start[1] = (uint8_t)bits;
}

/* Leaves `deflated` alone unless the stream is of that kind. */
static void read_content_start(const struct file_head *head, enum compression compression,
                               uint8_t start[2], struct span *deflated)
{
    struct source header = source_of_memory(head->bytes, head->length);
    struct cursor cursor;
    cursor_open(&cursor, span_of(&header));
    if (compression == COMPRESSION_GZIP || compression == COMPRESSION_ZLIB) {
        if (compression == COMPRESSION_GZIP)
            skip_gzip_header(&cursor);
        else
            cursor_skip(&cursor, ZLIB_HEADER_SIZE);
        *deflated = (struct span){head->file.source, cursor.at, head->file.end};
        inflate_start(*deflated, start, 2);
    } else if (compression == COMPRESSION_LZ4) {
        skip_to_lz4_literals(&cursor);
        cursor_read(&cursor, start, 2);
    } else if (compression == COMPRESSION_LZMA) {
        cursor_skip(&cursor, LZMA_HEADER_SIZE);
        read_lzma_start(&cursor, start);
    } else if (compression == COMPRESSION_XZ) {
        if (skip_to_xz_chunk(&cursor))
            read_lzma_start(&cursor, start);
        else
            cursor_read(&cursor, start, 2);
    }
}

static bool holds_nemo(struct span deflated)
{
    uint8_t start[12 * TAR_BLOCK];
    int length = inflate_start(deflated, start, sizeof start);
    struct source tar = source_of_memory(start, (size_t)MAX(length, 0));
    return tar_is_nemo(span_of(&tar));
}

const char *compression_recognise(const struct file_head *head)
{
    enum compression compression = compression_of(head->bytes);
    if (!compression)
        return NULL;
    uint8_t start[2] = {0};
    struct span deflated = {0};
    read_content_start(head, compression, start, &deflated);
    if (pickle_is_marked(start) || memcmp(start, ZIP_MEMBER_SIGNATURE, sizeof start) == 0)
        return COMPRESSED_PICKLE;
    bool may_be_nemo = memcmp(start, "./", 2) == 0 || memcmp(start, "mo", 2) == 0;
    if (may_be_nemo && compression == COMPRESSION_GZIP && holds_nemo(deflated))
        return "nemo";
    return compression_name(compression);
}

int compression_check(const struct file_head *head, struct check *check)
{
    check->compression = compression_name(compression_of(head->bytes));
    return -EBADMSG;
}
