#include "formats/tensors/sampling.h"

#include "formats/tensors/elements.h"

#define RUNS 4

static ssize_t read_start(const struct source *source, const struct tensor *view, size_t count,
                          double *values)
{
    uint8_t bytes[TENSOR_SAMPLE_MAX * sizeof(double)];
    AUTO_ELEMENTS struct element_reader reader;
    TRY(elements_open(&reader, source, view));
    ssize_t given = elements_read(&reader, bytes, count * dtype_size(view->dtype));
    if (given > 0)
        elements_to_doubles(view->dtype, bytes, (size_t)given, values);
    return given;
}

ssize_t tensor_sample(const struct source *source, const struct tensor *tensor,
                      double values[TENSOR_SAMPLE_MAX])
{
    if (tensor->dtype == DTYPE_OPAQUE || dtype_values(tensor->dtype) > 1)
        return -ENOTSUP;
    /* What has to be decoded can only be read from its start. */
    if (tensor_elements(tensor) <= TENSOR_SAMPLE_MAX || tensor->shape[0] < RUNS || tensor->map ||
        tensor->text_length)
        return read_start(source, tensor, TENSOR_SAMPLE_MAX, values);
    struct tensor view = *tensor;
    ssize_t count = 0;
    view.shape[0] /= RUNS;
    for (int run = 0; run < RUNS; run++, view.first += view.shape[0] * view.stride[0]) {
        ssize_t given = read_start(source, &view, TENSOR_SAMPLE_MAX / RUNS, values + count);
        TRY(given);
        count += given;
    }
    return count;
}
