#include "formats/tensors/tensor.h"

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

uint64_t tensor_elements(const struct tensor *tensor)
{
    uint64_t count = 1;
    for (unsigned i = 0; i < tensor->rank; i++)
        if (__builtin_mul_overflow(count, tensor->shape[i], &count))
            count = UINT64_MAX;
    return count;
}

void tensor_sort_axes(struct tensor *tensor)
{
    for (unsigned i = 1; i < tensor->rank; i++) {
        uint64_t shape = tensor->shape[i], stride = tensor->stride[i];
        unsigned to = i;
        for (; to && tensor->stride[to - 1] < stride; to--) {
            tensor->shape[to] = tensor->shape[to - 1];
            tensor->stride[to] = tensor->stride[to - 1];
        }
        tensor->shape[to] = shape;
        tensor->stride[to] = stride;
    }
}
