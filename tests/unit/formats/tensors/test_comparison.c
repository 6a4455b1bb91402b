#include "formats/tensors/comparison.h"

#include <criterion/criterion.h>
#include <math.h>

static const float values[] = {3, 4, 3, 4.5f, 3, 9, NAN, 0, 1, 2, 3, 4, 1, 3, 2, 4};

static struct tensor pair_at(char *name, uint64_t first)
{
    return (struct tensor){.name = name,
                           .dtype = DTYPE_F32,
                           .rank = 1,
                           .shape = {2},
                           .stride = {1},
                           .first = first,
                           .storage_length = sizeof values};
}

static struct comparison compare(struct tensor *old, struct tensor *new, size_t count)
{
    struct source source = source_of_memory(values, sizeof values);
    struct contents before = {.tensors = {old, count, count}},
                    after = {.tensors = {new, count, count}};
    struct comparison comparison;
    cr_assert_eq(comparison_make((struct comparison_side){&source, &before},
                                 (struct comparison_side){&source, &after}, &comparison),
                 0);
    return comparison;
}

Test(comparison, puts_the_largest_relative_change_first)
{
    struct tensor old[] = {pair_at("a", 0), pair_at("b", 0), pair_at("c", 0), pair_at("d", 0)};
    struct tensor new[] = {pair_at("a", 0), pair_at("b", 2), pair_at("c", 4), pair_at("d", 6)};
    struct comparison comparison = compare(old, new, 4);
    const struct tensor_change *changes = comparison.changes.items;
    cr_expect(changes[0].after == &new[3] && isinf(changes[0].relative));
    cr_expect_float_eq(changes[1].relative, 1, 1e-12);
    cr_expect_float_eq(changes[2].relative, 0.1, 1e-12);
    cr_expect_eq(changes[3].kind, CHANGE_NONE);
    comparison_free(&comparison);
}

Test(comparison, sees_through_a_wrapper_prefix_and_a_transposed_layout)
{
    struct tensor old = pair_at("model.w", 8), new = pair_at("model.module.w", 12);
    old.rank = new.rank = 2;
    old.shape[1] = new.shape[1] = old.stride[0] = new.stride[1] = 2;
    old.stride[1] = 1;
    struct comparison comparison = compare(&old, &new, 1);
    cr_expect(str_equal(comparison.wrapper, "module.") && comparison.wrapper_is_after);
    cr_expect(comparison.changes.count == 1 && comparison.changes.items[0].kind == CHANGE_NONE);
    comparison_free(&comparison);
}
