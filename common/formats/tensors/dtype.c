#include "formats/parsing/parser.h"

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
    [DTYPE_F8_E4M3] = {"float8_e4m3fn", 1},
    [DTYPE_F8_E4M3_FNUZ] = {"float8_e4m3fnuz", 1},
    [DTYPE_F8_E5M2] = {"float8_e5m2", 1},
    [DTYPE_F8_E5M2_FNUZ] = {"float8_e5m2fnuz", 1},
    [DTYPE_F16] = {"float16", 2},
    [DTYPE_BF16] = {"bfloat16", 2},
    [DTYPE_F32] = {"float32", 4},
    [DTYPE_F64] = {"float64", 8},
    [DTYPE_C64] = {"complex64", 8},
    [DTYPE_C128] = {"complex128", 16},
};

const char *dtype_name(enum dtype dtype)
{
    return dtypes[dtype].name;
}

size_t dtype_size(enum dtype dtype)
{
    return dtypes[dtype].size;
}

int tensor_place(struct tensor *tensor, uint64_t offset, bool column_major)
{
    uint64_t count = 1;
    for (unsigned i = 0; i < tensor->rank; i++) {
        unsigned axis = column_major ? i : tensor->rank - 1 - i;
        tensor->stride[axis] = count;
        if (__builtin_mul_overflow(count, tensor->shape[axis], &count))
            return -EBADMSG;
    }
    tensor->first = 0;
    tensor->storage_offset = offset;
    if (__builtin_mul_overflow(count, dtype_size(tensor->dtype), &tensor->storage_length))
        return -EBADMSG;
    return 0;
}
