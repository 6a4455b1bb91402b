#include "formats/zip/zip.h"

#include "formats/parsing/limits.h"

#define END_SIZE 22
#define LOCATOR_SIZE 20
#define END64_SIZE 56
#define COMMENT_MAX 0xffff
#define ZIP64_MARK 0xffffffff

/* The zip64 end record, where there is one, replaces what the plain one at `*record` said. */
static int read_end64(struct span file, uint64_t *record, uint64_t *size, uint64_t *offset)
{
    uint8_t end[END64_SIZE + LOCATOR_SIZE];
    if (*record - file.start < sizeof end)
        return 0;
    TRY(span_read(file, *record - sizeof end, end, sizeof end));
    if (memcmp(end + END64_SIZE, "PK\6\7", 4) != 0 || memcmp(end, "PK\6\6", 4) != 0)
        return 0;
    *record -= sizeof end;
    *size = load_le(end + 40, 8);
    *offset = load_le(end + 48, 8);
    return 0;
}

static int read_end(struct span file, uint64_t record, struct zip *zip)
{
    uint8_t end[END_SIZE];
    TRY(span_read(file, record, end, sizeof end));
    if (memcmp(end, ZIP_END_SIGNATURE, 4) != 0)
        return -EBADMSG;
    uint64_t finish = record + END_SIZE + load_le(end + 20, 2);
    uint64_t size = load_le(end + 12, 4), offset = load_le(end + 16, 4);
    TRY(read_end64(file, &record, &size, &offset));
    if (size > record - file.start || offset > record - size - file.start)
        return -EBADMSG;
    *zip = (struct zip){
        .span = {file.source, record - size - offset, MIN(finish, file.end)},
        .directory = {file.source, record - size, record},
    };
    uint8_t signature[4];
    TRY(span_read(file, zip->directory.start, signature, sizeof signature));
    return !size || memcmp(signature, "PK\1\2", 4) == 0 ? 0 : -EBADMSG;
}

int zip_find_ending(struct span span, struct zip *zip)
{
    return span.end - span.start < END_SIZE ? -EBADMSG : read_end(span, span.end - END_SIZE, zip);
}

int zip_find_last(struct span file, struct zip *zip)
{
    if (file.end - file.start < END_SIZE)
        return -ENODATA;
    uint64_t top = file.end - END_SIZE + 1; /* the end record starts below this */
    uint64_t floor = top - MIN(top - file.start, COMMENT_MAX + 1);
    while (top > floor) {
        uint8_t block[1024 + 3];
        size_t count = MIN(top - floor, sizeof block - 3);
        top -= count;
        TRY(span_read(file, top, block, count + 3));
        while (count--) {
            if (memcmp(block + count, ZIP_END_SIGNATURE, 4) != 0)
                continue;
            int result = read_end(file, top + count, zip);
            if (result != -EBADMSG)
                return result;
        }
    }
    return -ENODATA;
}

static void read_extra(struct cursor *cursor, uint64_t length, struct zip_member *member)
{
    uint64_t end = cursor->at + length;
    while (!cursor->error && cursor->at + 4 <= end) {
        uint64_t id = cursor_le(cursor, 2), size = cursor_le(cursor, 2);
        uint64_t next = MIN(cursor->at + size, end);
        uint64_t *wide[] = {&member->size, &member->packed_size, &member->header};
        for (size_t i = 0; id == 1 && i < COUNT_OF(wide); i++)
            if (*wide[i] == ZIP64_MARK && cursor->at + 8 <= next)
                *wide[i] = cursor_le(cursor, 8);
        cursor_seek(cursor, next);
    }
    cursor_seek(cursor, end);
}

static int read_member(struct cursor *cursor, const struct zip *zip, struct zip_member *member)
{
    uint8_t entry[46];
    cursor_read(cursor, entry, sizeof entry);
    if (memcmp(entry, "PK\1\2", 4) != 0)
        cursor_fail(cursor, -EBADMSG);
    member->encrypted = entry[8] & 1;
    member->method = (unsigned)load_le(entry + 10, 2);
    member->packed_size = load_le(entry + 20, 4);
    member->size = load_le(entry + 24, 4);
    member->header = load_le(entry + 42, 4);
    cursor_text(cursor, load_le(entry + 28, 2), member->name, sizeof member->name);
    read_extra(cursor, load_le(entry + 30, 2), member);
    cursor_skip(cursor, load_le(entry + 32, 2));
    if (member->header > zip->directory.start - zip->span.start)
        cursor_fail(cursor, -EBADMSG);
    member->header += zip->span.start;
    /* The directory's own size is not in question, so running out of it proves no cut. */
    return cursor->error == -ENODATA ? -EBADMSG : cursor->error;
}

int zip_each(const struct zip *zip, zip_visitor *visit, void *context)
{
    struct cursor cursor;
    cursor_open(&cursor, zip->directory);
    for (uint64_t seen = 0; cursor_left(&cursor); seen++) {
        struct zip_member member;
        if (seen == LIMIT_ZIP_MEMBERS)
            return -E2BIG;
        TRY(read_member(&cursor, zip, &member));
        TRY(visit(context, zip, &member));
    }
    return 0;
}

int zip_member_data(const struct zip *zip, const struct zip_member *member, struct span *data)
{
    uint8_t header[ZIP_HEADER_SIZE];
    TRY(span_read(zip->span, member->header, header, sizeof header));
    uint64_t start = member->header + sizeof header + load_le(header + 26, 2);
    start += load_le(header + 28, 2);
    if (memcmp(header, ZIP_MEMBER_SIGNATURE, 4) != 0 || start > zip->directory.start ||
        member->packed_size > zip->directory.start - start)
        return -ENODATA;
    *data = (struct span){zip->span.source, start, start + member->packed_size};
    return 0;
}
