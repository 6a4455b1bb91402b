/* All that is ever done with a checkpoint's bytes. It is run once for each parser, from seeds of
 * that format alone. */
#include "tests/fuzz/fuzz.h"

#include "formats/format.h"
#include "formats/tensors/comparison.h"
#include "formats/tensors/non_finite.h"
#include "formats/tensors/optimizer_fit.h"
#include "frameworks/progress.h"

/* A few bytes can name a great many views. Reading them is bounded, but slow for a fuzzer. */
#define ELEMENTS_READ_MAX 20000

static bool is_small(const struct contents *contents)
{
    uint64_t total = 0;
    VEC_EACH (tensor, &contents->tensors)
        total += MIN(tensor_elements(tensor), ELEMENTS_READ_MAX) + 100;
    return total < ELEMENTS_READ_MAX;
}

static void read_values(const struct source *source, const struct contents *contents)
{
    AUTO_VEC tensor_list all = {0};
    AUTO_VEC tensor_list misfits = {0};
    VEC_EACH (tensor, &contents->tensors) {
        struct non_finite_counts health;
        int result = non_finite_count(source, tensor, &health);
        assert(result == 0 || result == -ENOTSUP);
        VEC_PUSH(&all, tensor);
    }
    optimizer_fit_check(&all, &all, &misfits);

    struct comparison_side side = {source, contents};
    struct comparison comparison;
    int result = comparison_make(side, side, &comparison);
    assert(result == 0);
    VEC_EACH (change, &comparison.changes)
        assert(change->kind == CHANGE_NONE || change->kind == CHANGE_UNREADABLE);
    comparison_free(&comparison);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source source = source_of_memory(data, size);
    CLEANUP(contents_free) struct contents contents;
    format_recognise(&source);
    format_class_of(&source);
    int result = contents_read(&source, NULL, &contents);
    assert(result == 0);
    assert((contents.check.verdict == VERDICT_INCOMPLETE) == (contents.check.reason != NULL));
    assert(contents.check.verdict == VERDICT_UNKNOWN || contents.check.format);
    VEC_EACH (tensor, &contents.tensors) {
        uint64_t length = MAX(tensor->storage_length, tensor->text_length);
        assert(tensor->storage_offset <= size && length <= size - tensor->storage_offset);
    }
    progress_of_contents(&contents);
    if (is_small(&contents))
        read_values(&source, &contents);
    return 0;
}
