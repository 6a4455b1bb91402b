/* msgpack as a stream of values, in constant memory. */
#pragma once

#include "formats/parsing/cursor.h"

/* The extension types in which flax puts (shape, type, bytes). */
#define FLAX_ARRAY 1
#define FLAX_SCALAR 3

enum msgpack_kind {
    MSGPACK_INVALID,
    MSGPACK_CONSTANT, /* nil, false or true */
    MSGPACK_UNSIGNED,
    MSGPACK_SIGNED,
    MSGPACK_REAL,
    MSGPACK_TEXT,
    MSGPACK_BYTES,
    MSGPACK_EXTENSION,
    MSGPACK_ARRAY,
    MSGPACK_MAP,
};

struct msgpack_value {
    enum msgpack_kind kind;
    uint64_t length; /* of the bytes that follow */
    uint64_t items;  /* that follow. A map's keys count too. */
    double number;
    uint8_t extension;
};

/* Reads a value up to its bytes or its items. */
struct msgpack_value msgpack_next(struct cursor *cursor);

static inline bool msgpack_is_number(struct msgpack_value value)
{
    return value.kind >= MSGPACK_UNSIGNED && value.kind <= MSGPACK_REAL;
}

static inline bool msgpack_is_flax_array(struct msgpack_value value)
{
    return value.extension == FLAX_ARRAY || value.extension == FLAX_SCALAR;
}
