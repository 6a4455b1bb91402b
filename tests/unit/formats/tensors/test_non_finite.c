#include "formats/tensors/non_finite.h"
#include "tests/unit/formats/files.h"

#include <math.h>

static struct non_finite_counts health_of(const void *bytes, size_t size, struct tensor tensor,
                                          int expected)
{
    struct source source = source_of_memory(bytes, size);
    struct non_finite_counts health;
    tensor.storage_length = size;
    cr_assert_eq(non_finite_count(&source, &tensor, &health), expected);
    return health;
}

Test(non_finite, counts_every_bit_pattern_of_the_small_floats)
{
    static const struct {
        enum dtype dtype;
        uint64_t nan, inf;
    } types[] = {
        {DTYPE_F8_E4M3, 2, 0},      {DTYPE_F8_E4M3_FNUZ, 1, 0}, {DTYPE_F8_E5M2, 6, 2},
        {DTYPE_F8_E5M2_FNUZ, 1, 0}, {DTYPE_F16, 2046, 2},       {DTYPE_BF16, 254, 2},
        {DTYPE_F8_E5M3, 1, 0},      {DTYPE_F8_E8M0, 1, 0},      {DTYPE_F4_PAIR, 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        /* Each 8-bit pattern is alone in its block, so the vector pass has to notice it. */
        size_t size = dtype_size(types[i].dtype);
        AUTO_BUF struct buf data = {0};
        for (uint64_t bits = 0; bits < 1u << 8 * size; bits++)
            add_number(&data, bits, size == 1 ? 1024 : 2);
        struct tensor tensor = {
            .dtype = types[i].dtype, .rank = 1, .shape = {data.length / size}, .stride = {1}};
        struct non_finite_counts health = health_of(data.data, data.length, tensor, 0);
        cr_expect(health.nan == types[i].nan && health.inf == types[i].inf, "%s",
                  dtype_name(types[i].dtype));
    }
}

Test(non_finite, finds_one_nan_wherever_it_is)
{
    float values[700] = {0};
    struct tensor tensor = {.dtype = DTYPE_F32, .rank = 1, .shape = {700}, .stride = {1}};
    for (size_t i = 0; i < COUNT_OF(values); values[i++] = 3e38f) {
        values[i] = -NAN;
        cr_assert_eq(health_of(values, sizeof values, tensor, 0).nan, 1);
    }
}

Test(non_finite, counts_a_view_and_not_its_storage)
{
    double values[] = {NAN, 1, INFINITY, NAN, NAN, 5};
    struct tensor column = {.dtype = DTYPE_F64, .rank = 1, .shape = {2}, .first = 1, .stride = {3}};
    struct tensor wide = {.dtype = DTYPE_F64, .rank = 2, .shape = {3, GIB}, .stride = {1, 0}};
    cr_expect_eq(health_of(values, sizeof values, column, 0).nan, 1);
    cr_expect_eq(health_of(values, sizeof values, wide, 0).inf, GIB);
    column.first = 3;
    health_of(values, sizeof values, column, -ENOTSUP);
}
