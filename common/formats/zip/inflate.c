/* RFC 1951, a bit at a time. */
#include "formats/zip/inflate.h"

#define CODE_BITS_MAX 15
#define LITERAL_CODES 288
#define DISTANCE_CODES 32
#define END_OF_BLOCK 256
#define PACKED_MAX 2048 /* holds the longest code tables, and any header after them */

struct stream {
    uint8_t in[PACKED_MAX];
    size_t in_bits, bit;
    uint8_t *out;
    size_t length, room;
    bool failed, ran_out;
};

/* A canonical Huffman code is given in full by each symbol's length. */
struct code {
    const uint8_t *lengths;
    unsigned count;
};

static unsigned read_bits(struct stream *stream, unsigned count)
{
    unsigned value = 0;
    stream->ran_out |= !stream->failed && stream->bit + count > stream->in_bits;
    stream->failed |= stream->ran_out;
    for (unsigned i = 0; i < count && !stream->failed; i++, stream->bit++)
        value |= (stream->in[stream->bit / 8] >> stream->bit % 8 & 1u) << i;
    return value;
}

static unsigned read_symbol(struct stream *stream, struct code code)
{
    unsigned rank = 0; /* among the codes that are at least this long */
    for (unsigned length = 1; length <= CODE_BITS_MAX && !stream->failed; length++) {
        rank = rank << 1 | read_bits(stream, 1);
        for (unsigned symbol = 0; symbol < code.count; symbol++)
            if (code.lengths[symbol] == length && rank-- == 0)
                return symbol;
    }
    stream->failed = true;
    return 0;
}

/* Lengths and distances come in groups of 2^`group` symbols, each with one more extra bit. */
static unsigned read_range(struct stream *stream, unsigned symbol, unsigned group)
{
    if (symbol >> group < 2)
        return symbol;
    unsigned extra = (symbol >> group) - 1, step = 1u << group;
    return ((step + symbol % step) << extra) + read_bits(stream, extra);
}

static bool wants_more(const struct stream *stream)
{
    return !stream->failed && stream->length < stream->room;
}

static void read_symbols(struct stream *stream, struct code literals, struct code distances)
{
    while (wants_more(stream)) {
        unsigned symbol = read_symbol(stream, literals);
        if (symbol == END_OF_BLOCK || stream->failed)
            return;
        if (symbol < END_OF_BLOCK) {
            stream->out[stream->length++] = (uint8_t)symbol;
            continue;
        }
        unsigned length = symbol == 285 ? 258 : 3 + read_range(stream, symbol - 257, 2);
        size_t distance = 1 + (size_t)read_range(stream, read_symbol(stream, distances), 1);
        stream->failed |= distance > stream->length;
        for (; length && wants_more(stream); length--, stream->length++)
            stream->out[stream->length] = stream->out[stream->length - distance];
    }
}

static void read_lengths(struct stream *stream, uint8_t *lengths, unsigned count)
{
    static const uint8_t order[19] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                      11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint8_t of_lengths[19] = {0};
    for (unsigned i = 0, given = 4 + read_bits(stream, 4); i < given; i++)
        of_lengths[order[i]] = (uint8_t)read_bits(stream, 3);
    for (unsigned at = 0; at < count && !stream->failed;) {
        unsigned symbol = read_symbol(stream, (struct code){of_lengths, 19});
        unsigned value = symbol < 16 ? symbol : symbol == 16 && at ? lengths[at - 1] : 0;
        unsigned repeat = symbol < 16    ? 1
                          : symbol == 18 ? 11 + read_bits(stream, 7)
                                         : 3 + read_bits(stream, symbol - 14);
        for (; repeat && at < count; repeat--)
            lengths[at++] = (uint8_t)value;
    }
}

static void read_coded_block(struct stream *stream, bool fixed)
{
    uint8_t lengths[LITERAL_CODES + DISTANCE_CODES] = {0};
    unsigned literals = LITERAL_CODES, distances = DISTANCE_CODES;
    if (fixed) {
        for (unsigned i = 0; i < sizeof lengths; i++)
            lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < LITERAL_CODES ? 8 : 5;
    } else {
        literals = 257 + read_bits(stream, 5);
        distances = 1 + read_bits(stream, 5);
        read_lengths(stream, lengths, literals + distances);
    }
    read_symbols(stream, (struct code){lengths, literals},
                 (struct code){lengths + literals, distances});
}

static void read_stored_block(struct stream *stream)
{
    read_bits(stream, -stream->bit % 8);
    unsigned length = read_bits(stream, 16);
    read_bits(stream, 16);
    for (; length && wants_more(stream); length--) {
        stream->out[stream->length] = (uint8_t)read_bits(stream, 8);
        stream->length += !stream->failed;
    }
}

int inflate_start(struct span packed, uint8_t *bytes, size_t room)
{
    size_t size = MIN(packed.end - packed.start, PACKED_MAX);
    struct stream stream = {.in_bits = 8 * size, .out = bytes, .room = room};
    TRY(span_read(packed, packed.start, stream.in, size));
    for (bool last = false; !last && wants_more(&stream);) {
        last = read_bits(&stream, 1);
        unsigned type = read_bits(&stream, 2);
        stream.failed |= type == 3;
        if (type)
            read_coded_block(&stream, type == 1);
        else
            read_stored_block(&stream);
    }
    return stream.failed && !stream.ran_out ? -EBADMSG : (int)stream.length;
}
