#include "formats/tensors/dtype.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [DTYPE_OPAQUE] = {"opaque", 1},
    [DTYPE_BOOL] = {"bool", 1},
    [DTYPE_U8] = {"uint8", 1},
    [DTYPE_I8] = {"int8", 1},
    [DTYPE_U16] = {"uint16", 2},
    [DTYPE_I16] = {"int16", 2},
    [DTYPE_U32] = {"uint32", 4},
    [DTYPE_I32] = {"int32", 4},
    [DTYPE_U64] = {"uint64", 8},
    [DTYPE_I64] = {"int64", 8},
    [DTYPE_F4_PAIR] = {"float4_e2m1fn_x2", 1},
    [DTYPE_F8_E4M3] = {"float8_e4m3fn", 1},
    [DTYPE_F8_E4M3_FNUZ] = {"float8_e4m3fnuz", 1},
    [DTYPE_F8_E5M2] = {"float8_e5m2", 1},
    [DTYPE_F8_E5M2_FNUZ] = {"float8_e5m2fnuz", 1},
    [DTYPE_F8_E5M3] = {"float8_e5m3fnu", 1},
    [DTYPE_F8_E8M0] = {"float8_e8m0fnu", 1},
    [DTYPE_F16] = {"float16", 2},
    [DTYPE_BF16] = {"bfloat16", 2},
    [DTYPE_F32] = {"float32", 4},
    [DTYPE_F64] = {"float64", 8},
    [DTYPE_C32] = {"complex32", 4},
    [DTYPE_BC32] = {"bcomplex32", 4},
    [DTYPE_C64] = {"complex64", 8},
    [DTYPE_C128] = {"complex128", 16},
};

const char *dtype_name(enum dtype dtype)
{
    return dtypes[dtype].name;
}

enum dtype dtype_of_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (str_equal(name, dtypes[i].name))
            return (enum dtype)i;
    return DTYPE_OPAQUE;
}

size_t dtype_size(enum dtype dtype)
{
    return dtypes[dtype].size;
}

enum dtype dtype_component(enum dtype dtype)
{
    static const enum dtype components[COUNT_OF(dtypes)] = {
        [DTYPE_C32] = DTYPE_F16,
        [DTYPE_BC32] = DTYPE_BF16,
        [DTYPE_C64] = DTYPE_F32,
        [DTYPE_C128] = DTYPE_F64,
    };
    return components[dtype] ? components[dtype] : dtype;
}
