#include "sets/weights.h"

#include "formats/safetensors.h"
#include "formats/tensors/elements.h"
#include "sets/parts.h"
#include "store/word_lists.h"

#define OPTIMIZER_SLOTS                                                                        \
    "exp_avg exp_avg_sq max_exp_avg_sq exp_inf exp_avg_sq_row exp_avg_sq_col momentum_buffer " \
    "square_avg grad_avg acc_delta"
/* In order of preference. */
static const char *const MODEL_KEYS[] = {
    "state_dict model_state_dict model_state model_weights",
    "model module net network weights params",
};
#define UNRANKED COUNT_OF(MODEL_KEYS)

/* What follows the key and its dot, if the name lies under it. */
static const char *name_under(const char *key, const char *name)
{
    size_t length = strlen(key);
    return strncmp(name, key, length) == 0 && name[length] == '.' ? name + length + 1 : NULL;
}

/* The key at the top of a pickle under which the tensor is nested, or NULL. */
static const char *key_of(const struct contents *contents, const struct tensor *tensor)
{
    const char *found = NULL;
    VEC_EACH (key, &contents->keys) {
        if (str_equal(*key, tensor->name))
            return NULL;
        found = !found && name_under(*key, tensor->name) ? *key : found;
    }
    return found;
}

static bool has_param_groups(const struct contents *contents, const char *name, size_t prefix)
{
    VEC_EACH (scalar, &contents->scalars)
        if (strncmp(scalar->name, name, prefix) == 0 &&
            name_under("param_groups", scalar->name + prefix))
            return true;
    return !prefix && strings_have(&contents->keys, "param_groups");
}

bool tensor_is_optimizer_state(const struct contents *contents, const struct tensor *tensor)
{
    const char *name = tensor->name, *key = key_of(contents, tensor);
    if (key && key_names_optimizer(key))
        return true;
    for (const char *at = name; (at = strstr(at, "state.")); at++) {
        const char *slot = strrchr(at + strlen("state."), '.');
        if (slot && (at == name || at[-1] == '.') &&
            ((key && word_among(OPTIMIZER_SLOTS, slot + 1, strlen(slot + 1)) &&
              !key_names_weights(key)) ||
             has_param_groups(contents, name, at - name)))
            return true;
    }
    return false;
}

/* The tensors under one key, or those under none. */
struct bundle {
    const char *key;
    size_t rank;
    bool named_as_weights;
};

typedef VEC(struct bundle) bundles;

static size_t rank_of(const char *key)
{
    size_t rank = 0;
    while (rank < UNRANKED && !(key && word_among(MODEL_KEYS[rank], key, strlen(key))))
        rank++;
    return rank;
}

static struct bundle *bundle_of(bundles *all, const char *key)
{
    VEC_EACH (bundle, all)
        if (bundle->key == key)
            return bundle;
    return VEC_PUSH(all, (struct bundle){key, rank_of(key), key && key_names_weights(key)}) == 0
               ? VEC_LAST(all)
               : NULL;
}

static int gather_bundles(const struct contents *contents, bundles *all, tensor_list *others)
{
    VEC_EACH (tensor, &contents->tensors) {
        if (tensor_is_optimizer_state(contents, tensor))
            continue;
        struct bundle *bundle = bundle_of(all, key_of(contents, tensor));
        if (!bundle)
            return -ENOMEM;
        bundle->named_as_weights |= tensor_name_says_weights(tensor->name);
        TRY(VEC_PUSH(others, tensor));
    }
    return 0;
}

/* A second wrapper, as in {"model": {"state_dict": ...}}, is no part of the names either. */
static size_t wrapper_length(const tensor_list *tensors, const char *key)
{
    size_t length = key ? strlen(key) + 1 : 0;
    VEC_EACH (tensor, tensors)
        if (!key || !name_under("state_dict", (*tensor)->name + length))
            return length;
    return length + strlen("state_dict.");
}

int weights_find(const struct contents *contents, struct weights *weights)
{
    AUTO_VEC bundles all = {0};
    AUTO_VEC tensor_list others = {0};
    *weights = (struct weights){0};
    TRY(gather_bundles(contents, &all, &others));
    const struct bundle *chosen = NULL, *named = NULL;
    size_t named_count = 0;
    VEC_EACH (bundle, &all) {
        chosen = bundle->rank < (chosen ? chosen->rank : UNRANKED) ? bundle : chosen;
        named = bundle->named_as_weights ? bundle : named;
        named_count += bundle->named_as_weights;
    }
    weights->sure = chosen || named;
    /* Several models that no key puts first all keep their keys. */
    if (!chosen)
        chosen = named_count == 1 ? named : all.count == 1 ? all.items : NULL;
    VEC_EACH (tensor, &others) {
        const struct bundle *bundle = bundle_of(&all, key_of(contents, *tensor));
        if (chosen ? bundle == chosen : !named || (bundle && bundle->named_as_weights))
            TRY(VEC_PUSH(&weights->tensors, *tensor));
        else if (bundle && bundle->named_as_weights)
            weights->left_out = bundle->key ? bundle->key : (*tensor)->name;
    }
    weights->wrapper = chosen ? wrapper_length(&weights->tensors, chosen->key) : 0;
    return 0;
}

bool tensor_can_be_exported(const struct source *source, const struct tensor *tensor)
{
    AUTO_ELEMENTS struct element_reader reader;
    return elements_open(&reader, source, tensor) == 0 && safetensors_dtype_code(tensor->dtype);
}
