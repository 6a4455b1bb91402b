#include "report/inspection.h"

#include "frameworks/progress.h"
#include "objects/progress_meter.h"

#include <inttypes.h>
#include <stdio.h>

int inspection_count(const struct checkpoint_file *file, struct tensor_count **counts)
{
    struct tensor_count *count = *counts = calloc(file->contents.tensors.count + 1, sizeof *count);
    if (!count)
        return -ENOMEM;
    AUTO_METER struct meter meter;
    const struct pace *pace = meter_start(&meter, "reading", file->source->size);
    VEC_EACH (tensor, &file->contents.tensors) {
        int result = non_finite_count(file->source, tensor, &count->health);
        if (result != -ENOTSUP)
            TRY(result);
        (count++)->known = result == 0;
        TRY(pace_step(pace, tensor->storage_length));
    }
    return 0;
}

static json_t *count_json(const struct tensor_count *count, uint64_t value)
{
    return count->known ? json_figure((double)value) : json_null();
}

json_t *inspection_json(const struct checkpoint_file *file, const struct tensor_count *counts)
{
    const struct tensor_count *count = counts;
    const struct contents *contents = &file->contents;
    json_t *tensors = json_array(), *scalars = json_object();
    VEC_EACH (tensor, &contents->tensors) {
        json_t *item = inspection_tensor_json(tensor);
        json_object_set_new(item, "nan", count_json(count, count->health.nan));
        json_object_set_new(item, "inf", count_json(count, count->health.inf));
        json_array_append_new(tensors, item);
        count++;
    }
    VEC_EACH (scalar, &contents->scalars) {
        json_t *name = json_text(scalar->name);
        json_object_set_new(scalars, json_string_value(name), json_figure(scalar->value));
        json_decref(name);
    }
    const struct check *check = &contents->check;
    struct progress progress = progress_of_contents(contents);
    json_t *complete = check->verdict == VERDICT_UNKNOWN
                           ? json_null()
                           : json_boolean(check->verdict == VERDICT_COMPLETE);
    return json_pack("{so so so sI so so so so}", "format", json_text(check->format), "complete",
                     complete, "reason", json_text(check->reason), "size",
                     (json_int_t)file->source->size, "epoch", json_figure(progress.epoch), "step",
                     json_figure(progress.step), "tensors", tensors, "scalars", scalars);
}

json_t *inspection_tensor_json(const struct tensor *tensor)
{
    json_t *shape = json_array();
    for (unsigned i = 0; i < tensor->rank; i++)
        json_array_append_new(shape, json_figure((double)tensor->shape[i]));
    return json_pack("{so ss so}", "name", json_text(tensor->name), "dtype",
                     dtype_name(tensor->dtype), "shape", shape);
}

struct shape_text inspection_shape(const struct tensor *tensor)
{
    struct shape_text shape = {"["};
    size_t length = 1;
    for (unsigned i = 0; i < tensor->rank; i++)
        length += snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRIu64,
                           i ? ", " : "", tensor->shape[i]);
    shape.text[length] = ']';
    return shape;
}
