#include "formats/tensors/elements.h"

#include <math.h>

/* Broadcast and sliding views show an element many times. Past this the time would be unbounded. */
#define REPEATS_MAX 64
#define SMALL_VIEW (1 << 16)

/* Leaves at least one axis. */
static void merge_axes(struct tensor *view)
{
    unsigned rank = 0;
    for (unsigned i = 0; i < view->rank; i++) {
        uint64_t shape = view->shape[i], stride = view->stride[i];
        if (shape == 1)
            continue;
        if (rank && view->stride[rank - 1] == shape * stride)
            shape *= view->shape[--rank];
        view->shape[rank] = shape;
        view->stride[rank++] = stride;
    }
    if (!rank)
        view->shape[0] = view->stride[0] = 1;
    view->rank = MAX(rank, 1);
}

static bool view_fits_storage(const struct tensor *view, uint64_t stored)
{
    uint64_t last = view->first, reach;
    for (unsigned i = 0; i < view->rank; i++)
        if (__builtin_mul_overflow(view->shape[i] - 1, view->stride[i], &reach) ||
            __builtin_add_overflow(last, reach, &last))
            return false;
    return last < stored && tensor_elements(view) / REPEATS_MAX <= MAX(stored, SMALL_VIEW);
}

int elements_open(struct element_reader *reader, const struct source *source,
                  const struct tensor *tensor)
{
    struct tensor *view = &reader->view;
    *view = *tensor;
    memset(reader->index, 0, sizeof reader->index);
    reader->decoder = NULL;
    uint64_t length = view->map           ? view->map->size
                      : view->text_length ? view->text_length
                                          : view->storage_length;
    cursor_open(&reader->cursor,
                (struct span){source, view->storage_offset, view->storage_offset + length});
    reader->left = tensor_elements(view);
    if (!reader->left)
        return 0;
    if (view->dtype == DTYPE_OPAQUE) {
        *view = (struct tensor){.rank = 1,
                                .shape = {tensor->storage_length},
                                .stride = {1},
                                .storage_offset = tensor->storage_offset};
        reader->left = tensor->storage_length;
        return reader->left ? 0 : -ENOTSUP;
    }
    if (!view_fits_storage(view, length / dtype_size(view->dtype)))
        return -ENOTSUP;
    merge_axes(view);
    bool in_order = view->rank == 1 && view->stride[0] == 1;
    if (!view->map)
        return view->text_length && !in_order ? -ENOTSUP : 0;
    TRY(storage_decoder_open(source, view->map, in_order, &reader->decoder));
    view->storage_offset = 0;
    cursor_open(&reader->cursor, span_of(storage_decoder_source(reader->decoder)));
    return 0;
}

void elements_close(struct element_reader *reader)
{
    storage_decoder_close(TAKE(reader->decoder, NULL));
}

/* Each character is one byte. */
static int read_latin1(struct cursor *cursor, uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        uint8_t lead = cursor_byte(cursor);
        bytes[i] = lead < 0x80 ? lead : (uint8_t)(lead << 6 | (cursor_byte(cursor) & 0x3f));
    }
    return cursor->error == -ENODATA ? -ENOTSUP : cursor->error;
}

/* Reads `count` elements along the last axis, which has that many left. */
static int read_run(struct element_reader *reader, uint8_t *bytes, size_t count)
{
    const struct tensor *view = &reader->view;
    struct cursor *cursor = &reader->cursor;
    size_t size = dtype_size(view->dtype);
    uint64_t element = view->first, stride = view->stride[view->rank - 1];
    for (unsigned i = 0; i < view->rank; i++)
        element += reader->index[i] * view->stride[i];
    uint64_t offset = view->storage_offset + element * size;
    if (view->text_length)
        return read_latin1(cursor, bytes, count * size);
    /* A decoder may not be able to go back to what the cursor has read ahead. */
    if (stride == 1 && (reader->decoder || count * size >= sizeof cursor->window))
        return source_read(cursor->source, bytes, count * size, offset);
    for (size_t together = stride == 1 ? count : 1, i = 0; i < count; i += together) {
        cursor_seek(cursor, offset + i * stride * size);
        cursor_read(cursor, bytes + i * size, together * size);
    }
    return cursor->error;
}

ssize_t elements_read(struct element_reader *reader, void *bytes, size_t room)
{
    const struct tensor *view = &reader->view;
    size_t size = dtype_size(view->dtype), wanted = MIN(room / size, reader->left);
    for (size_t done = 0; done < wanted;) {
        unsigned axis = view->rank - 1;
        size_t count = MIN(wanted - done, view->shape[axis] - reader->index[axis]);
        TRY(read_run(reader, (uint8_t *)bytes + done * size, count));
        done += count;
        reader->index[axis] += count;
        for (; axis && reader->index[axis] == view->shape[axis]; reader->index[--axis]++)
            reader->index[axis] = 0;
    }
    reader->left -= wanted;
    return (ssize_t)wanted;
}

static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* It is the upper half of a float. */
static double brain_float(uint32_t bits)
{
    float value;
    memcpy(&value, &(uint32_t){bits << 16}, sizeof value);
    return value;
}

/* Any other signed float of 8 or 16 bits. */
static inline double small_float(enum dtype dtype, unsigned bits)
{
    bool fnuz = dtype == DTYPE_F8_E4M3_FNUZ || dtype == DTYPE_F8_E5M2_FNUZ;
    bool e4m3 = dtype == DTYPE_F8_E4M3 || dtype == DTYPE_F8_E4M3_FNUZ;
    int width = e4m3 ? 4 : 5;
    int digits = (dtype == DTYPE_F16 ? 15 : 7) - width, bias = (1 << (width - 1)) - !fnuz;
    unsigned top = (1u << width) - 1, exponent = bits >> digits & top;
    unsigned fraction = bits & ((1u << digits) - 1);
    double sign = 1 - 2 * (int)(bits >> (width + digits));
    if (fnuz ? bits == 0x80 : e4m3 ? (bits & 0x7f) == 0x7f : exponent == top && fraction)
        return NAN;
    if (!fnuz && !e4m3 && exponent == top)
        return sign * INFINITY;
    return sign * (fraction | (unsigned)(exponent > 0) << digits) *
           power_of_two((int)MAX(exponent, 1) - bias - digits);
}

/* The types of block scales have no sign and no infinity, and all ones is their NaN. */
static double scale_float(enum dtype dtype, unsigned bits)
{
    if (bits == 0xff)
        return NAN;
    if (dtype == DTYPE_F8_E8M0)
        return power_of_two((int)bits - 127);
    unsigned exponent = bits >> 3;
    return ((bits & 7) | (exponent ? 8 : 0)) * power_of_two((int)MAX(exponent, 1) - 15 - 3);
}

static double nibble_float(unsigned bits)
{
    static const double MAGNITUDES[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    return bits & 8 ? -MAGNITUDES[bits & 7] : MAGNITUDES[bits & 7];
}

#define CONVERT(type, expression)                                                   \
    for (size_t i = 0; i < count; i++) {                                            \
        type element;                                                               \
        memcpy(&element, (const char *)bytes + i * sizeof element, sizeof element); \
        values[i] = (double)(expression);                                           \
    }                                                                               \
    return

void elements_to_doubles(enum dtype dtype, const void *bytes, size_t count, double *values)
{
    switch (dtype) {
    case DTYPE_I8:
        CONVERT(int8_t, element);
    case DTYPE_U16:
        CONVERT(uint16_t, element);
    case DTYPE_I16:
        CONVERT(int16_t, element);
    case DTYPE_U32:
        CONVERT(uint32_t, element);
    case DTYPE_I32:
        CONVERT(int32_t, element);
    case DTYPE_U64:
        CONVERT(uint64_t, element);
    case DTYPE_I64:
        CONVERT(int64_t, element);
    case DTYPE_F4_PAIR:
        for (size_t i = 0; i < count; i++)
            values[i] = nibble_float(((const uint8_t *)bytes)[i / 2] >> i % 2 * 4);
        return;
    case DTYPE_F8_E5M3:
    case DTYPE_F8_E8M0:
        CONVERT(uint8_t, scale_float(dtype, element));
    case DTYPE_F8_E4M3:
    case DTYPE_F8_E4M3_FNUZ:
    case DTYPE_F8_E5M2:
    case DTYPE_F8_E5M2_FNUZ:
        CONVERT(uint8_t, small_float(dtype, element));
    case DTYPE_F16:
        CONVERT(uint16_t, small_float(DTYPE_F16, element));
    case DTYPE_BF16:
        CONVERT(uint16_t, brain_float(element));
    case DTYPE_F32:
        CONVERT(float, element);
    case DTYPE_F64:
        CONVERT(double, element);
    default:
        CONVERT(uint8_t, element);
    }
}

int elements_first_value(const struct source *source, const struct tensor *tensor, double *value)
{
    uint8_t bytes[8] = {0};
    if (tensor->dtype == DTYPE_OPAQUE || dtype_values(tensor->dtype) > 1)
        return -ENOTSUP;
    AUTO_ELEMENTS struct element_reader reader;
    TRY(elements_open(&reader, source, tensor));
    TRY(elements_read(&reader, bytes, dtype_size(tensor->dtype)));
    elements_to_doubles(tensor->dtype, bytes, 1, value);
    return 0;
}
