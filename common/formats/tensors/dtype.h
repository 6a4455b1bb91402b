/* The types of a tensor's elements. Each parser maps its format's own codes to these. */
#pragma once

#include "sys/base.h"

enum dtype {
    DTYPE_OPAQUE, /* quantised blocks, objects, strings: bytes of no known element */
    DTYPE_BOOL,
    DTYPE_U8,
    DTYPE_I8,
    DTYPE_U16,
    DTYPE_I16,
    DTYPE_U32,
    DTYPE_I32,
    DTYPE_U64,
    DTYPE_I64,
    DTYPE_F4_PAIR, /* the floats start here */
    DTYPE_F8_E4M3,
    DTYPE_F8_E4M3_FNUZ,
    DTYPE_F8_E5M2,
    DTYPE_F8_E5M2_FNUZ,
    DTYPE_F8_E5M3,
    DTYPE_F8_E8M0,
    DTYPE_F16,
    DTYPE_BF16,
    DTYPE_F32,
    DTYPE_F64,
    DTYPE_C32,
    DTYPE_BC32,
    DTYPE_C64,
    DTYPE_C128,
};

/* As torch spells it: "float32", "bfloat16". */
const char *dtype_name(enum dtype dtype);
/* DTYPE_OPAQUE if no type has that name. */
enum dtype dtype_of_name(const char *name);
/* Bytes per element; 1 for DTYPE_OPAQUE. */
size_t dtype_size(enum dtype dtype);
/* A complex element is two real ones; any other type is itself. */
enum dtype dtype_component(enum dtype dtype);

static inline bool dtype_is_complex(enum dtype dtype)
{
    return dtype_component(dtype) != dtype;
}

/* How many real numbers an element holds. */
static inline size_t dtype_values(enum dtype dtype)
{
    return dtype_is_complex(dtype) || dtype == DTYPE_F4_PAIR ? 2 : 1;
}

/* True of the complex types too. */
static inline bool dtype_is_float(enum dtype dtype)
{
    return dtype >= DTYPE_F4_PAIR;
}
