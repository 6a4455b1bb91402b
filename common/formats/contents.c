#include "formats/parsing/parser.h"
#include "formats/tensors/elements.h"

static int list_family(enum family family, struct span file, struct listing *listing)
{
    switch (family) {
    case FAMILY_ARCHIVE:
        return archive_list(file, listing);
    case FAMILY_TORCH_LEGACY:
        return torch_legacy_list(file, listing);
    case FAMILY_SAFETENSORS:
        return safetensors_walk(file, listing);
    case FAMILY_NPY:
        return npy_list(file, "", listing);
    case FAMILY_GGUF:
        return gguf_walk(file, listing);
    case FAMILY_MXNET:
        return mxnet_walk(file, listing);
    case FAMILY_PICKLE:
        return pickle_list(file, listing);
    case FAMILY_NONE:
        return json_list(file, listing);
    default:
        return 0;
    }
}

/* An optimizer's step for each parameter, and a batch norm's count, say nothing of the run. */
static bool is_kept_per_layer(const char *name)
{
    const char *state = strstr(name, "state.");
    return str_ends(name, "num_batches_tracked") ||
           (state && strchr(state + strlen("state."), '.'));
}

static int add_rank_zero_values(const struct source *source, struct listing *listing)
{
    VEC_EACH (tensor, &listing->contents->tensors) {
        double value;
        if (tensor->rank || is_kept_per_layer(tensor->name))
            continue;
        int result = tensor_value(source, tensor, &value);
        if (result != -ENOTSUP)
            TRY(result < 0 ? result : listing_add_scalar(listing, tensor->name, value));
    }
    return 0;
}

int format_contents(const struct source *source, const char *name, struct contents *contents)
{
    enum family family;
    *contents = (struct contents){0};
    TRY(family_check(source, name, &family, &contents->check));
    struct listing listing = {.contents = contents, .file_size = source->size};
    int result = list_family(family, span_of(source), &listing);
    contents->json_ends_early = family == FAMILY_NONE && result == -ENODATA;
    /* What was found before a cut or an oddity stands. */
    if (result == 0 || result == -ENODATA || result == -EBADMSG)
        result = add_rank_zero_values(source, &listing);
    if (result != -E2BIG)
        return result;
    contents_free(contents);
    contents->past_limits = true;
    return 0;
}

void contents_free(struct contents *contents)
{
    VEC_EACH (tensor, &contents->tensors)
        free(tensor->name);
    VEC_EACH (scalar, &contents->scalars)
        free(scalar->name);
    VEC_FREE(&contents->tensors);
    VEC_FREE(&contents->scalars);
    strings_free(&contents->keys);
}
