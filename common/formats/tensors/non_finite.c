/* Nearly every block has only finite elements. A vector pass over the exponents rules the rest out,
 * and only the other blocks are looked at element by element. */
#include "formats/tensors/non_finite.h"

#include "formats/tensors/elements.h"
#include "sys/cpu.h"
#include "sys/file.h"

#include <math.h>

/* Where the kernel is set to read little ahead, it goes by the size of our reads. */
#define BUFFER_MAX MIB
#define BLOCK_SIZE 1024

typedef uint64_t lanes __attribute__((vector_size(32)));

/* An element may be a NaN or an infinity only if, after `flip`, all the bits of `field` are set.
 * The field lies just below the top bit, so adding its lowest bit then carries into that. Each
 * mask is repeated to fill 64 bits, which makes the test the same for every width. */
struct exponent_masks {
    uint64_t flip, field, lowest, sign;
};

static bool masks_for(enum dtype dtype, struct exponent_masks *masks)
{
    static const uint64_t fields[] = {
        [DTYPE_F8_E4M3] = 0x7f,   [DTYPE_F8_E4M3_FNUZ] = 0x7f,
        [DTYPE_F8_E5M2] = 0x7c,   [DTYPE_F8_E5M2_FNUZ] = 0x7f,
        [DTYPE_F8_E5M3] = 0x7f,   [DTYPE_F8_E8M0] = 0x7f,
        [DTYPE_F16] = 0x7c00,     [DTYPE_BF16] = 0x7f80,
        [DTYPE_F32] = 0x7f800000, [DTYPE_F64] = 0x7ff0000000000000,
    };
    uint64_t field = fields[dtype], bits = 8 * dtype_size(dtype);
    uint64_t each = UINT64_MAX / (UINT64_MAX >> (64 - bits));
    bool fnuz = dtype == DTYPE_F8_E4M3_FNUZ || dtype == DTYPE_F8_E5M2_FNUZ;
    *masks = (struct exponent_masks){fnuz ? field * each : 0, field * each, (field & -field) * each,
                                     each << (bits - 1)};
    return field != 0;
}

static inline __attribute__((always_inline)) bool test_exponents(const uint8_t *block,
                                                                 const struct exponent_masks *masks)
{
    lanes carries = {0};
    for (size_t at = 0; at < BLOCK_SIZE; at += sizeof(lanes)) {
        lanes elements;
        memcpy(&elements, block + at, sizeof elements);
        carries |= ((elements ^ masks->flip) & masks->field) + masks->lowest;
    }
    return ((carries[0] | carries[1] | carries[2] | carries[3]) & masks->sign) != 0;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static bool test_exponents_avx2(const uint8_t *block,
                                                                const struct exponent_masks *masks)
{
    return test_exponents(block, masks);
}
#endif

static bool block_is_suspect(const uint8_t *block, const struct exponent_masks *masks)
{
#ifdef __x86_64__
    if (cpu_has_avx2())
        return test_exponents_avx2(block, masks);
#endif
    return test_exponents(block, masks);
}

/* As in torch, a complex element counts once, whichever of its parts is not finite. */
static void count_block(enum dtype dtype, const uint8_t *block, size_t length,
                        struct non_finite_counts *health)
{
    double values[BLOCK_SIZE];
    enum dtype component = dtype_component(dtype);
    size_t count = length / dtype_size(component), other = component != dtype;
    elements_to_doubles(component, block, count, values);
    for (size_t i = 0; i + other < count; i += 1 + other) {
        health->nan += isnan(values[i]) || isnan(values[i + other]);
        health->inf += isinf(values[i]) || isinf(values[i + other]);
    }
}

/* Takes out the axes along which an element merely repeats, and returns how often it does. */
static uint64_t drop_broadcast(struct tensor *view)
{
    struct tensor repeats = {0};
    for (unsigned i = 0; i < view->rank; i++)
        if (!view->stride[i] && view->shape[i])
            repeats.shape[repeats.rank++] = TAKE(view->shape[i], 1);
    return tensor_elements(&repeats);
}

int non_finite_count(const struct source *source, const struct tensor *tensor,
                     struct non_finite_counts *health)
{
    struct exponent_masks masks;
    struct tensor view = *tensor;
    *health = (struct non_finite_counts){0};
    if (!masks_for(dtype_component(tensor->dtype), &masks))
        return tensor->dtype == DTYPE_OPAQUE ? -ENOTSUP : 0;
    uint64_t repeats = drop_broadcast(&view);
    tensor_sort_axes(&view);
    AUTO_ELEMENTS struct element_reader reader;
    TRY(elements_open(&reader, source, &view));
    size_t size = dtype_size(view.dtype), room = MIN(reader.left + 1, BUFFER_MAX / size) * size;
    AUTO_FREE uint8_t *buffer = block_alloc(room);
    if (!buffer)
        return -ENOMEM;
    ssize_t count;
    while ((count = elements_read(&reader, buffer, room)) > 0) {
        size_t length = (size_t)count * size;
        for (size_t at = 0; at < length; at += BLOCK_SIZE)
            if (length - at < BLOCK_SIZE || block_is_suspect(buffer + at, &masks))
                count_block(view.dtype, buffer + at, MIN(length - at, BLOCK_SIZE), health);
    }
    health->nan *= repeats;
    health->inf *= repeats;
    return (int)count;
}
