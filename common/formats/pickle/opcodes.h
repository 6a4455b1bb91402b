/* Reads a pickle as a list of opcodes. It builds no object and keeps no more than counts, so it
 * proves cheaply that bytes are a well-formed pickle, or the start of one. */
#pragma once

#include "formats/parsing/cursor.h"
#include "formats/parsing/limits.h"

/* Opcodes that differ only in how they encode their argument are one kind. */
enum pickle_kind {
    PICKLE_INVALID,
    PICKLE_IGNORED, /* PROTO, FRAME, READONLY_BUFFER */
    PICKLE_STOP,
    PICKLE_MARK,
    PICKLE_POP,
    PICKLE_DUP,
    PICKLE_PUT, /* `number` is the memo slot */
    PICKLE_GET,
    PICKLE_NONE,
    PICKLE_BOOL,
    PICKLE_INT,
    PICKLE_FLOAT,      /* `number` has the bits */
    PICKLE_FLOAT_TEXT, /* in `text` */
    PICKLE_STRING,     /* UTF-8 */
    PICKLE_BYTES,      /* also a Python 2 str */
    PICKLE_ESCAPED,    /* a string of protocol 0 */
    PICKLE_GLOBAL,     /* module, newline, name */
    PICKLE_STACK_GLOBAL,
    PICKLE_OTHER, /* makes a value that nothing here looks into */
    PICKLE_TUPLE,
    PICKLE_LIST,
    PICKLE_DICT,
    PICKLE_APPEND,
    PICKLE_SETITEM,
    PICKLE_CALL, /* of a callable, with a tuple of arguments */
    PICKLE_BUILD,
    PICKLE_PERSISTENT,
};

struct pickle_op {
    enum pickle_kind kind;
    uint64_t pops; /* values that it takes, apart from a container that it adds to */
    int64_t number;
    uint64_t offset, length; /* where its text or bytes lie */
    char text[80];           /* the start of them */
};

struct pickle_reader {
    struct cursor *cursor;
    unsigned protocol;
    uint64_t opcodes; /* read so far, in all the pickles of this reader */
    uint64_t depth, memo_count;
    bool framed;
    unsigned mark_count;
    uint32_t marks[2 * LIMIT_DEPTH];
};

/* 1 and the next opcode, or 0 once STOP is read. The reader is then ready for another pickle. */
int pickle_next(struct pickle_reader *reader, struct pickle_op *op);
/* Reads up to and including STOP. */
int pickle_skip(struct pickle_reader *reader);

static inline bool pickle_is_text(const struct pickle_op *op)
{
    return op->kind == PICKLE_STRING || op->kind == PICKLE_BYTES;
}
