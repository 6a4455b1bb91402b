/* A count sketch: each sampled weight is added, with a sign, to one of a few sums, both chosen by a
 * hash of its place. That keeps distances to within about a fifth, and needs no earlier file. */
#include "upkeep/weight_sketch.h"

#include "fold/evidence/acts.h"
#include "formats/tensors/sampling.h"
#include "sets/parts.h"
#include "sets/weights.h"
#include "store/word_lists.h"

#define TENSORS_SAMPLED 256
/* Statistics and masks are not learned, and can dwarf what is. */
#define NOT_LEARNED "running_ moving_ mask optimizer"

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
    return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}

static int add_tensor(struct file_sketch *file, const struct source *source,
                      const struct tensor *tensor, const char *name)
{
    double values[TENSOR_SAMPLE_MAX];
    ssize_t count = tensor_sample(source, tensor, values);
    if (count <= 0)
        return count == -ENOTSUP ? 0 : (int)count;
    uint64_t elements = tensor_elements(tensor), key = mix(hash64(name, strlen(name)) + elements);
    double scale = sqrt((double)elements / (double)count);
    for (ssize_t i = 0; i < count; i++) {
        uint64_t place = mix(mix(key + i));
        double value = fabs(values[i]) < 1e30 ? scale * values[i] : 0;
        file->squares += value * value;
        file->values[(place >> 32) % SKETCH_SIZE] += place >> 63 ? value : -value;
    }
    file->elements += (double)elements;
    file->model += key;
    return 0;
}

int weight_sketch_add(file_sketches *files, struct history *history, const struct entry *entry,
                      const struct source *source, const struct contents *contents)
{
    struct act act;
    struct weights weights = {0};
    TRY(act_of_entry(history, entry, &act));
    if (part_of(&act) == PART_STATE || part_of(&act) == PART_OUTPUT)
        return 0;
    int result = weights_find(contents, &weights);
    struct file_sketch file = {entry, .is_copy = act.name.copy};
    /* The stride is odd, or it could meet only biases. */
    size_t stride = (weights.tensors.count / TENSORS_SAMPLED) | 1;
    for (size_t i = 0; result == 0 && i < weights.tensors.count; i += stride) {
        const struct tensor *tensor = weights.tensors.items[i];
        const char *name = tensor->name + weights.wrapper;
        if (tensor->rank && dtype_is_float(tensor->dtype) && !text_mentions(name, NOT_LEARNED))
            result = add_tensor(&file, source, tensor, name);
    }
    VEC_FREE(&weights.tensors);
    return result == 0 && file.elements ? VEC_PUSH(files, file) : result;
}

static int compare_files(const void *a, const void *b)
{
    const struct file_sketch *left = a, *right = b;
    return left->is_copy != right->is_copy ? left->is_copy - right->is_copy
           : left->model != right->model
               ? (left->model < right->model ? -1 : 1)
               : strcmp(left->entry->track->path, right->entry->track->path);
}

struct weight_sketch weight_sketch_of(file_sketches *files)
{
    struct weight_sketch sketch = {0};
    double elements = 0;
    VEC_SORT(files, compare_files);
    VEC_EACH (file, files) {
        if (file->is_copy != files->items->is_copy ||
            (file > files->items && file->model == file[-1].model))
            continue;
        elements += file->elements;
        sketch.model += file->model;
        sketch.size += file->squares;
        for (size_t i = 0; i < SKETCH_SIZE; i++)
            sketch.values[i] += file->values[i];
    }
    for (size_t i = 0; elements && i < SKETCH_SIZE; i++)
        sketch.values[i] /= sqrt(elements);
    sketch.size = elements ? sqrt(sketch.size / elements) : 0;
    return sketch;
}
