#include "formats/hdf5/messages.h"

#define FLAG_SHARED 0x02
#define HEADER_HAS_ORDER 0x04
#define HEADER_HAS_LIMITS 0x10
#define HEADER_HAS_TIMES 0x20

/* How the messages of one header begin. */
struct header_style {
    bool early;
    unsigned head_size;
};

static int read_block(struct hdf5_space *space, struct cursor *cursor, uint64_t length,
                      struct header_style style, hdf5_messages *messages)
{
    if (length > cursor_left(cursor))
        return cursor_fail(cursor, -ENODATA);
    unsigned type_size = style.early ? 2 : 1;
    for (uint64_t end = cursor->at + length; cursor->at + style.head_size <= end;) {
        unsigned type = (unsigned)cursor_le(cursor, type_size);
        uint64_t size = cursor_le(cursor, 2);
        bool shared = cursor_byte(cursor) & FLAG_SHARED;
        cursor_skip(cursor, style.head_size - type_size - 3 + size);
        TRY(cursor->error);
        TRY(hdf5_step(space));
        if (messages->count == LIMIT_TENSORS)
            return -E2BIG;
        struct span body = {cursor->source, cursor->at - (shared ? 0 : size), cursor->at};
        TRY(type ? VEC_PUSH(messages, (struct hdf5_message){type, body}) : 0);
    }
    return 0;
}

/* Returns the length of the first block, at which it leaves the cursor. */
static uint64_t read_prefix(struct cursor *cursor, struct header_style *style)
{
    if (cursor_peek(cursor) == 1) {
        *style = (struct header_style){true, 8};
        cursor_skip(cursor, 8);
        return cursor_le(cursor, 8) & UINT32_MAX;
    }
    if (cursor_le(cursor, 5) != load_le((const uint8_t *)"OHDR\2", 5))
        cursor_fail(cursor, -EBADMSG);
    unsigned flags = cursor_byte(cursor);
    *style = (struct header_style){false, flags & HEADER_HAS_ORDER ? 6 : 4};
    cursor_skip(cursor, (flags & HEADER_HAS_TIMES ? 16 : 0) + (flags & HEADER_HAS_LIMITS ? 4 : 0));
    return cursor_le(cursor, 1u << (flags & 3));
}

int hdf5_messages_read(struct hdf5_space *space, uint64_t address, hdf5_messages *messages)
{
    struct cursor cursor;
    struct header_style style;
    TRY(hdf5_seek(space, address, NULL, &cursor));
    uint64_t length = read_prefix(&cursor, &style);
    TRY(cursor.error);
    TRY(read_block(space, &cursor, length, style, messages));
    for (size_t i = 0; i < messages->count; i++) {
        if (messages->items[i].type != HDF5_CONTINUATION)
            continue;
        cursor_open(&cursor, messages->items[i].body);
        address = hdf5_address(space, &cursor);
        length = hdf5_length(space, &cursor);
        TRY(cursor.error);
        TRY(hdf5_seek(space, address, style.early ? NULL : "OCHK", &cursor));
        /* A later block's length counts its signature and its checksum. */
        TRY(read_block(space, &cursor, length - (style.early ? 0 : 8), style, messages));
    }
    return 0;
}

bool hdf5_message_open(const hdf5_messages *messages, unsigned type, struct cursor *cursor)
{
    VEC_EACH (message, messages)
        if (message->type == type) {
            cursor_open(cursor, message->body);
            return true;
        }
    return false;
}
