#include "formats/pickle/opcodes.h"

enum argument {
    ARG_NONE,
    ARG_UNSIGNED,   /* of `width` bytes */
    ARG_SIGNED,     /* of `width` bytes */
    ARG_BIG_ENDIAN, /* of `width` bytes */
    ARG_COUNTED,    /* a length of `width` bytes, then that many */
    ARG_LONG,       /* the same, as a number */
    ARG_LINES,      /* `width` lines */
    ARG_DECIMAL,    /* a line, as a number */
};

#define TO_MARK 0xff
#define NEWEST 5 /* protocol */

/* `first` and `last` are the protocols in which a pickler writes the opcode. Holding a file to
 * them is what keeps text and noise from passing for a pickle. `needs` counts values that must be
 * on the stack and stay there. */
static const struct opcode {
    uint8_t kind, argument, width, pops, needs, pushes, first, last;
} opcodes[256] = {
    [0x80] = {PICKLE_IGNORED, ARG_UNSIGNED, 1, 0, 0, 0, 0, NEWEST},
    [0x95] = {PICKLE_IGNORED, ARG_UNSIGNED, 8, 0, 0, 0, 4, NEWEST},
    [0x98] = {PICKLE_IGNORED, ARG_NONE, 0, 0, 1, 0, 5, NEWEST},
    ['.'] = {PICKLE_STOP, ARG_NONE, 0, 1, 0, 0, 0, NEWEST},
    ['('] = {PICKLE_MARK, ARG_NONE, 0, 0, 0, 0, 0, NEWEST},
    ['0'] = {PICKLE_POP, ARG_NONE, 0, 1, 0, 0, 0, NEWEST},
    ['1'] = {PICKLE_POP, ARG_NONE, 0, TO_MARK, 0, 0, 0, NEWEST},
    ['2'] = {PICKLE_DUP, ARG_NONE, 0, 0, 1, 1, 0, NEWEST},
    ['p'] = {PICKLE_PUT, ARG_DECIMAL, 1, 0, 1, 0, 0, 0},
    ['q'] = {PICKLE_PUT, ARG_UNSIGNED, 1, 0, 1, 0, 0, NEWEST},
    ['r'] = {PICKLE_PUT, ARG_UNSIGNED, 4, 0, 1, 0, 0, NEWEST},
    [0x94] = {PICKLE_PUT, ARG_NONE, 0, 0, 1, 0, 4, NEWEST},
    ['g'] = {PICKLE_GET, ARG_DECIMAL, 1, 0, 0, 1, 0, 0},
    ['h'] = {PICKLE_GET, ARG_UNSIGNED, 1, 0, 0, 1, 0, NEWEST},
    ['j'] = {PICKLE_GET, ARG_UNSIGNED, 4, 0, 0, 1, 0, NEWEST},
    ['N'] = {PICKLE_NONE, ARG_NONE, 0, 0, 0, 1, 0, NEWEST},
    [0x88] = {PICKLE_BOOL, ARG_NONE, 0, 0, 0, 1, 2, NEWEST},
    [0x89] = {PICKLE_BOOL, ARG_NONE, 0, 0, 0, 1, 2, NEWEST},
    ['I'] = {PICKLE_INT, ARG_DECIMAL, 1, 0, 0, 1, 0, 2},
    ['L'] = {PICKLE_INT, ARG_DECIMAL, 1, 0, 0, 1, 0, 0},
    ['J'] = {PICKLE_INT, ARG_SIGNED, 4, 0, 0, 1, 0, NEWEST},
    ['K'] = {PICKLE_INT, ARG_UNSIGNED, 1, 0, 0, 1, 0, NEWEST},
    ['M'] = {PICKLE_INT, ARG_UNSIGNED, 2, 0, 0, 1, 0, NEWEST},
    [0x8a] = {PICKLE_INT, ARG_LONG, 1, 0, 0, 1, 2, NEWEST},
    [0x8b] = {PICKLE_INT, ARG_LONG, 4, 0, 0, 1, 2, NEWEST},
    ['F'] = {PICKLE_FLOAT_TEXT, ARG_LINES, 1, 0, 0, 1, 0, 0},
    ['G'] = {PICKLE_FLOAT, ARG_BIG_ENDIAN, 8, 0, 0, 1, 0, NEWEST},
    ['S'] = {PICKLE_ESCAPED, ARG_LINES, 1, 0, 0, 1, 0, 0},
    ['V'] = {PICKLE_ESCAPED, ARG_LINES, 1, 0, 0, 1, 0, 0},
    ['T'] = {PICKLE_BYTES, ARG_COUNTED, 4, 0, 0, 1, 0, 2},
    ['U'] = {PICKLE_BYTES, ARG_COUNTED, 1, 0, 0, 1, 0, 2},
    ['B'] = {PICKLE_BYTES, ARG_COUNTED, 4, 0, 0, 1, 3, NEWEST},
    ['C'] = {PICKLE_BYTES, ARG_COUNTED, 1, 0, 0, 1, 3, NEWEST},
    [0x8e] = {PICKLE_BYTES, ARG_COUNTED, 8, 0, 0, 1, 4, NEWEST},
    [0x96] = {PICKLE_BYTES, ARG_COUNTED, 8, 0, 0, 1, 5, NEWEST},
    ['X'] = {PICKLE_STRING, ARG_COUNTED, 4, 0, 0, 1, 0, NEWEST},
    [0x8c] = {PICKLE_STRING, ARG_COUNTED, 1, 0, 0, 1, 4, NEWEST},
    [0x8d] = {PICKLE_STRING, ARG_COUNTED, 8, 0, 0, 1, 4, NEWEST},
    ['c'] = {PICKLE_GLOBAL, ARG_LINES, 2, 0, 0, 1, 0, NEWEST},
    [0x93] = {PICKLE_STACK_GLOBAL, ARG_NONE, 0, 2, 0, 1, 4, NEWEST},
    [0x82] = {PICKLE_OTHER, ARG_UNSIGNED, 1, 0, 0, 1, 2, NEWEST},
    [0x83] = {PICKLE_OTHER, ARG_UNSIGNED, 2, 0, 0, 1, 2, NEWEST},
    [0x84] = {PICKLE_OTHER, ARG_UNSIGNED, 4, 0, 0, 1, 2, NEWEST},
    [0x97] = {PICKLE_OTHER, ARG_NONE, 0, 0, 0, 1, 5, NEWEST},
    ['P'] = {PICKLE_OTHER, ARG_LINES, 1, 0, 0, 1, 0, 0},
    ['i'] = {PICKLE_OTHER, ARG_LINES, 2, TO_MARK, 0, 1, 0, 0},
    ['o'] = {PICKLE_OTHER, ARG_NONE, 0, TO_MARK, 0, 1, 0, 2},
    [0x92] = {PICKLE_OTHER, ARG_NONE, 0, 3, 0, 1, 4, NEWEST},
    [')'] = {PICKLE_TUPLE, ARG_NONE, 0, 0, 0, 1, 0, NEWEST},
    ['t'] = {PICKLE_TUPLE, ARG_NONE, 0, TO_MARK, 0, 1, 0, NEWEST},
    [0x85] = {PICKLE_TUPLE, ARG_NONE, 0, 1, 0, 1, 2, NEWEST},
    [0x86] = {PICKLE_TUPLE, ARG_NONE, 0, 2, 0, 1, 2, NEWEST},
    [0x87] = {PICKLE_TUPLE, ARG_NONE, 0, 3, 0, 1, 2, NEWEST},
    [']'] = {PICKLE_LIST, ARG_NONE, 0, 0, 0, 1, 0, NEWEST},
    ['l'] = {PICKLE_LIST, ARG_NONE, 0, TO_MARK, 0, 1, 0, NEWEST},
    [0x8f] = {PICKLE_LIST, ARG_NONE, 0, 0, 0, 1, 4, NEWEST},
    [0x91] = {PICKLE_LIST, ARG_NONE, 0, TO_MARK, 0, 1, 4, NEWEST},
    ['}'] = {PICKLE_DICT, ARG_NONE, 0, 0, 0, 1, 0, NEWEST},
    ['d'] = {PICKLE_DICT, ARG_NONE, 0, TO_MARK, 0, 1, 0, NEWEST},
    ['a'] = {PICKLE_APPEND, ARG_NONE, 0, 1, 1, 0, 0, NEWEST},
    ['e'] = {PICKLE_APPEND, ARG_NONE, 0, TO_MARK, 1, 0, 0, NEWEST},
    [0x90] = {PICKLE_APPEND, ARG_NONE, 0, TO_MARK, 1, 0, 4, NEWEST},
    ['s'] = {PICKLE_SETITEM, ARG_NONE, 0, 2, 1, 0, 0, NEWEST},
    ['u'] = {PICKLE_SETITEM, ARG_NONE, 0, TO_MARK, 1, 0, 0, NEWEST},
    ['R'] = {PICKLE_CALL, ARG_NONE, 0, 2, 0, 1, 0, NEWEST},
    [0x81] = {PICKLE_CALL, ARG_NONE, 0, 2, 0, 1, 2, NEWEST},
    ['b'] = {PICKLE_BUILD, ARG_NONE, 0, 1, 1, 0, 0, NEWEST},
    ['Q'] = {PICKLE_PERSISTENT, ARG_NONE, 0, 1, 0, 1, 0, NEWEST},
};

enum { OP_PROTO = 0x80, OP_TRUE = 0x88, OP_MEMOIZE = 0x94, OP_FRAME = 0x95 };

static int64_t read_signed(struct cursor *cursor, size_t width)
{
    if (!width)
        return 0;
    unsigned unused = 64 - 8 * width;
    return (int64_t)(cursor_le(cursor, width) << unused) >> unused;
}

static void read_lines(struct cursor *cursor, unsigned lines, struct pickle_op *op)
{
    op->offset = cursor->at;
    for (;; op->length++) {
        char c = (char)cursor_byte(cursor);
        if (cursor->error || (c == '\n' && --lines == 0))
            break;
        if (op->kind != PICKLE_ESCAPED && c != '\n' && (uint8_t)c <= ' ')
            cursor_fail(cursor, -EBADMSG);
        if (op->length > LIMIT_PICKLE_LINE_BYTES)
            cursor_fail(cursor, -E2BIG);
        if (op->length < sizeof op->text - 1)
            op->text[op->length] = c;
    }
    op->text[MIN(op->length, sizeof op->text - 1)] = '\0';
}

static void read_decimal(struct cursor *cursor, struct pickle_op *op)
{
    bool negative = cursor_peek(cursor) == '-';
    cursor_skip(cursor, negative);
    uint64_t value = 0, digits = 0;
    for (uint8_t c; (c = cursor_byte(cursor)) != '\n' && !cursor->error;) {
        if (c >= '0' && c <= '9') {
            value = value * 10 + (c - '0');
            digits++;
        } else if (c != 'L') {
            cursor_fail(cursor, -EBADMSG);
        }
    }
    op->number = (int64_t)(negative ? -value : value);
    if (digits > 18 && op->kind == PICKLE_INT)
        op->kind = PICKLE_OTHER;
}

static void read_argument(struct cursor *cursor, const struct opcode *opcode, struct pickle_op *op)
{
    switch (opcode->argument) {
    case ARG_UNSIGNED:
        op->number = (int64_t)cursor_le(cursor, opcode->width);
        break;
    case ARG_SIGNED:
        op->number = read_signed(cursor, opcode->width);
        break;
    case ARG_BIG_ENDIAN:
        op->number = (int64_t)cursor_be(cursor, 8);
        break;
    case ARG_COUNTED:
        op->length = cursor_le(cursor, opcode->width);
        op->offset = cursor->at;
        cursor_text(cursor, op->length, op->text, sizeof op->text);
        break;
    case ARG_LONG:
        op->length = cursor_le(cursor, opcode->width);
        if (op->length <= 8) {
            op->number = read_signed(cursor, op->length);
        } else {
            op->kind = PICKLE_OTHER;
            cursor_skip(cursor, op->length);
        }
        break;
    case ARG_LINES:
        read_lines(cursor, opcode->width, op);
        break;
    case ARG_DECIMAL:
        read_decimal(cursor, op);
        break;
    default:
        break;
    }
}

static uint64_t values_above_mark(const struct pickle_reader *reader)
{
    return reader->depth - (reader->mark_count ? reader->marks[reader->mark_count - 1] : 0);
}

static int track_stack(struct pickle_reader *reader, const struct opcode *opcode,
                       struct pickle_op *op)
{
    /* Protocol 0 drops a mark with a plain POP. */
    bool to_mark =
        opcode->pops == TO_MARK || (op->kind == PICKLE_POP && !values_above_mark(reader));
    op->pops = to_mark ? values_above_mark(reader) : opcode->pops;
    if (to_mark && !reader->mark_count)
        return -EBADMSG;
    reader->mark_count -= to_mark;
    if (values_above_mark(reader) < op->pops + opcode->needs)
        return -EBADMSG;
    reader->depth = reader->depth - op->pops + opcode->pushes;
    if (op->kind == PICKLE_MARK) {
        if (reader->mark_count == COUNT_OF(reader->marks))
            return -E2BIG;
        reader->marks[reader->mark_count++] = (uint32_t)reader->depth;
    }
    return 0;
}

/* What an opcode means beyond its row in the table. */
static int track_state(struct pickle_reader *reader, uint8_t code, struct pickle_op *op)
{
    if (code == OP_PROTO) {
        if (op->number < 2 || op->number > NEWEST || reader->depth || reader->protocol)
            return -EBADMSG;
        reader->protocol = (unsigned)op->number;
    } else if (code == OP_FRAME) {
        if ((uint64_t)op->number >> 40)
            return -EBADMSG;
        reader->framed = true;
    } else if (op->kind == PICKLE_BOOL) {
        op->number = code == OP_TRUE;
    } else if (op->kind == PICKLE_PUT) {
        if (code == OP_MEMOIZE)
            op->number = (int64_t)reader->memo_count;
        reader->memo_count++;
    } else if (op->kind == PICKLE_STOP) {
        reader->protocol = reader->mark_count = 0;
        reader->depth = reader->memo_count = 0;
    }
    return 0;
}

int pickle_next(struct pickle_reader *reader, struct pickle_op *op)
{
    struct cursor *cursor = reader->cursor;
    uint8_t code = cursor_byte(cursor);
    const struct opcode *opcode = &opcodes[code];
    op->kind = opcode->kind;
    op->number = 0;
    op->pops = op->offset = op->length = 0;
    op->text[0] = '\0';
    if (!opcode->kind || reader->protocol < opcode->first || reader->protocol > opcode->last)
        return cursor_fail(cursor, -EBADMSG);
    if (reader->opcodes >= LIMIT_PICKLE_OPCODES)
        return cursor_fail(cursor, -E2BIG);
    TRY(cursor_fail(cursor, track_stack(reader, opcode, op)));
    read_argument(cursor, opcode, op);
    TRY(cursor->error);
    TRY(cursor_fail(cursor, track_state(reader, code, op)));
    reader->opcodes++;
    return op->kind != PICKLE_STOP;
}

int pickle_skip(struct pickle_reader *reader)
{
    struct pickle_op op;
    int more;
    while ((more = pickle_next(reader, &op)) > 0) {
    }
    return more;
}
