#include "formats/tensors/optimizer_fit.h"

#include <criterion/criterion.h>

static struct tensor pair_named(char *name)
{
    return (struct tensor){.name = name, .dtype = DTYPE_F32, .rank = 1, .shape = {2}};
}

Test(optimizer_fit, needs_a_parameter_for_each_optimizer_state)
{
    struct tensor weight = pair_named("w"), first = pair_named("state.0.exp_avg");
    struct tensor second = pair_named("state.1.exp_avg");
    tensor_list all = {(const struct tensor *[]){&weight, &first, &second}, 2, 3};
    AUTO_VEC tensor_list misfits = {0};
    cr_expect(optimizer_fit_check(&all, &all, &misfits) == 0 && misfits.count == 0);
    all.count = 3;
    cr_expect(optimizer_fit_check(&all, &all, &misfits) == 0 && misfits.count == 1);
}
