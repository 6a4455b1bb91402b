#include "formats/tensors/optimizer_fit.h"

/* What follows "state.N." in a name, or NULL. */
static const char *state_key(const char *name)
{
    for (const char *at = name; (at = strstr(at, "state.")); at++) {
        const char *number = at + strlen("state.");
        size_t digits = strspn(number, "0123456789");
        if ((at == name || at[-1] == '.') && digits && number[digits] == '.')
            return number + digits + 1;
    }
    return NULL;
}

/* One for each parameter, with that parameter's shape. */
static bool is_first_moment(const char *name)
{
    const char *key = state_key(name);
    return key && (str_equal(key, "exp_avg") || str_equal(key, "momentum_buffer") ||
                   str_equal(key, "sum") || str_equal(key, "acc_delta"));
}

static bool is_parameter(const struct tensor *tensor)
{
    return dtype_is_float(tensor->dtype) && !state_key(tensor->name);
}

static int compare_shapes(const void *a, const void *b)
{
    const struct tensor *left = *(const struct tensor *const *)a;
    const struct tensor *right = *(const struct tensor *const *)b;
    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return memcmp(left->shape, right->shape, left->rank * sizeof *left->shape);
}

int optimizer_fit_check(const tensor_list *optimizer, const tensor_list *model,
                        tensor_list *misfits)
{
    AUTO_VEC tensor_list states = {0};
    AUTO_VEC tensor_list parameters = {0};
    VEC_EACH (tensor, optimizer)
        if (is_first_moment((*tensor)->name))
            TRY(VEC_PUSH(&states, *tensor));
    VEC_EACH (tensor, model)
        if (is_parameter(*tensor))
            TRY(VEC_PUSH(&parameters, *tensor));
    if (!parameters.count)
        return 0;
    VEC_SORT(&states, compare_shapes);
    VEC_SORT(&parameters, compare_shapes);
    size_t next = 0;
    VEC_EACH (state, &states) {
        while (next < parameters.count && compare_shapes(&parameters.items[next], state) < 0)
            next++;
        if (next < parameters.count && compare_shapes(&parameters.items[next], state) == 0)
            next++;
        else
            TRY(VEC_PUSH(misfits, *state));
    }
    return 0;
}
