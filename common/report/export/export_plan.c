#include "report/export/export_plan.h"

#include "formats/safetensors.h"
#include "formats/tensors/rounding.h"

/* One version's tensors. */
struct model {
    const struct version_weights *weights;
    VEC(struct tensor_source) tensors;
    size_t wrapper;     /* the length of what DDP or torch.compile has put before all names */
    struct map by_name; /* without that */
};

static void model_free(struct model *model)
{
    VEC_FREE(&model->tensors);
    map_free(&model->by_name);
}

static const char *name_of(const struct tensor_source *source)
{
    return weights_file_name_of(source->file, source->tensor);
}

static bool all_go_on_with(const struct model *model, const char *prefix)
{
    VEC_EACH (source, &model->tensors)
        if (!str_starts(name_of(source) + model->wrapper, prefix))
            return false;
    return model->tensors.count;
}

static int index_names(struct model *model)
{
    while (all_go_on_with(model, "module.") || all_go_on_with(model, "_orig_mod."))
        model->wrapper += strcspn(name_of(model->tensors.items) + model->wrapper, ".") + 1;
    VEC_EACH (source, &model->tensors)
        TRY(map_put(&model->by_name, name_of(source) + model->wrapper, source));
    return 0;
}

static int refuse_unreadable(const struct weights_file *file, const struct tensor *tensor,
                             struct buf *why)
{
    problem_say(why, "cannot export '%s' of '%s': %s", tensor->name, file->file.path,
                safetensors_dtype_code(tensor->dtype)
                    ? "its elements cannot be decoded, or are not in the file"
                    : "safetensors has no such type");
    return problem_hint(why, "`ckptsafe restore` copies the whole file");
}

static int model_list(struct model *model, struct buf *why)
{
    VEC_EACH (each, &model->weights->files) {
        const struct weights_file *file = *each;
        for (size_t i = 0; file->chosen && i < file->weights.tensors.count; i++) {
            struct tensor_source source = {model->weights, file, file->weights.tensors.items[i]};
            if (!tensor_can_be_exported(file->file.source, source.tensor))
                return refuse_unreadable(file, source.tensor, why);
            if (VEC_PUSH(&model->tensors, source) < 0)
                return problem_with(why, -ENOMEM, "cannot export");
        }
    }
    return index_names(model) < 0 ? problem_with(why, -ENOMEM, "cannot export") : 0;
}

static bool same_shape(const struct tensor *a, const struct tensor *b)
{
    return a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

static bool are_tied(const struct tensor_source *left, const struct tensor_source *right)
{
    const struct tensor *a = left->tensor, *b = right->tensor;
    return left->file == right->file && a->storage_length &&
           a->storage_offset == b->storage_offset && a->first == b->first && a->dtype == b->dtype &&
           same_shape(a, b) && memcmp(a->stride, b->stride, a->rank * sizeof *a->stride) == 0;
}

/* A torch file has tied weights under each of their names, and a safetensors file under one. */
static const struct tensor_source *
counterpart_in(const struct model *other, const struct model *own, const struct tensor_source *of)
{
    const struct tensor_source *found = map_get(&other->by_name, name_of(of) + own->wrapper);
    for (size_t i = 0; !found && i < own->tensors.count; i++)
        if (are_tied(of, &own->tensors.items[i]))
            found = map_get(&other->by_name, name_of(&own->tensors.items[i]) + own->wrapper);
    return found;
}

static bool has_a_mean(enum dtype dtype)
{
    return rounding_knows(dtype_component(dtype));
}

static bool fit_together(const struct tensor *a, const struct tensor *b)
{
    return same_shape(a, b) && has_a_mean(a->dtype) == has_a_mean(b->dtype) &&
           dtype_values(a->dtype) == dtype_values(b->dtype);
}

static void put_description(struct buf *out, const struct tensor_source *source)
{
    buf_printf(out, "%s [", dtype_name(source->tensor->dtype));
    for (unsigned axis = 0; axis < source->tensor->rank; axis++)
        buf_printf(out, "%s%llu", axis ? ", " : "",
                   (unsigned long long)source->tensor->shape[axis]);
    buf_printf(out, "] in v%u", source->weights->version);
}

static int refuse_misfit(const struct tensor_source *own, const struct tensor_source *theirs,
                         const struct model *other, struct buf *why)
{
    AUTO_BUF struct buf text = {0};
    put_description(&text, own);
    buf_puts(&text, ", and ");
    if (theirs)
        put_description(&text, theirs);
    else
        buf_printf(&text, "missing in v%u", other->weights->version);
    problem_say(why, "cannot average '%s': it is %s", name_of(own), buf_text(&text));
    return problem_hint(why,
                        "only versions with the same names and shapes have a mean; `ckptsafe diff "
                        "v%u v%u` compares them",
                        own->weights->version, other->weights->version);
}

static int check_all_are_in(const struct model *other, const struct model *own, struct buf *why)
{
    VEC_EACH (source, &own->tensors) {
        const struct tensor_source *theirs = counterpart_in(other, own, source);
        if (!theirs || !fit_together(source->tensor, theirs->tensor))
            return refuse_misfit(source, theirs, other, why);
    }
    return 0;
}

static int add_sources(export_plan *plan, const struct model *newest, const struct model *other)
{
    VEC_EACH (planned, plan)
        if (has_a_mean(planned->dense.dtype))
            TRY(VEC_PUSH(&planned->sources,
                         *counterpart_in(other, newest, planned->sources.items)));
    return 0;
}

static int begin_plan(export_plan *plan, const struct model *newest, enum dtype dtype)
{
    VEC_EACH (source, &newest->tensors) {
        const struct tensor *tensor = source->tensor;
        struct tensor dense = {.dtype =
                                   dtype && rounding_knows(tensor->dtype) ? dtype : tensor->dtype,
                               .rank = tensor->rank};
        memcpy(dense.shape, tensor->shape, sizeof dense.shape);
        TRY(VEC_PUSH(plan, (struct planned_tensor){name_of(source), plan->count, .dense = dense}));
        TRY(VEC_PUSH(&VEC_LAST(plan)->sources, *source));
    }
    return 0;
}

int export_plan_make(const weights_list *versions, enum dtype dtype, export_plan *plan,
                     struct buf *why)
{
    CLEANUP(model_free) struct model newest = {.weights = versions->items};
    TRY(model_list(&newest, why));
    int result = begin_plan(plan, &newest, dtype);
    for (size_t i = 1; result == 0 && i < versions->count; i++) {
        CLEANUP(model_free) struct model other = {.weights = &versions->items[i]};
        TRY(model_list(&other, why));
        TRY(check_all_are_in(&other, &newest, why));
        TRY(check_all_are_in(&newest, &other, why));
        result = add_sources(plan, &newest, &other);
    }
    return result < 0 ? problem_with(why, result, "cannot export") : 0;
}

void export_plan_free(export_plan *plan)
{
    VEC_EACH (planned, plan)
        VEC_FREE(&planned->sources);
    VEC_FREE(plan);
}
