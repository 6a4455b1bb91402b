#include "report/export/tensor_writing.h"

#include "formats/tensors/blocks.h"
#include "formats/tensors/rounding.h"
#include "objects/pipeline.h"
#include "objects/progress_meter.h"
#include "objects/write_behind.h"

#include <math.h>

/* The values that are converted at once, so that they stay in the nearest cache. */
#define STRETCH 1024
/* safetensors has no wider element. */
#define BLOCK_BYTES_MAX (BLOCK_ELEMENTS_MAX * sizeof(double))

struct writing {
    export_plan *plan;
    int fd;
    size_t tensors_begun;
    struct block_grid grid; /* of the last of those */
    uint64_t blocks_taken, written;
    const struct tensor_source *_Atomic unread;
};

/* Some blocks of one tensor. Pages that no block needs are never touched. */
struct job {
    struct planned_tensor *planned;
    struct block_grid grid;
    uint64_t first, end;
    uint64_t length;                     /* in the file */
    double sums[2 * BLOCK_ELEMENTS_MAX]; /* a complex element is two values */
    uint8_t bytes[BLOCK_BYTES_MAX], scratch[BLOCK_BYTES_MAX];
};

static bool has_sequential_source(const struct planned_tensor *planned)
{
    VEC_EACH (source, &planned->sources)
        if (tensor_is_sequential(source->tensor))
            return true;
    return false;
}

static int take_blocks(void *context, void *memory)
{
    struct writing *writing = context;
    struct job *job = memory;
    while (writing->blocks_taken == writing->grid.count) {
        if (writing->tensors_begun == writing->plan->count)
            return 0;
        const struct planned_tensor *next = &writing->plan->items[writing->tensors_begun++];
        writing->grid = block_grid_of(next->sources.items->tensor, has_sequential_source(next));
        writing->blocks_taken = 0;
    }
    job->planned = &writing->plan->items[writing->tensors_begun - 1];
    job->grid = writing->grid;
    job->first = writing->blocks_taken;
    const struct tensor *dense = &job->planned->dense;
    bool whole = has_sequential_source(job->planned);
    job->end = writing->blocks_taken = whole ? job->grid.count : job->first + 1;
    job->length = whole ? dense->storage_length
                        : block_at(&job->grid, job->first).elements * dtype_size(dense->dtype);
    return (int)MIN(job->length, INT32_MAX);
}

/* Returns whether all that it has added is finite. */
static bool add_to_sums(struct job *job, enum dtype dtype, size_t count, bool first)
{
    bool finite = true;
    for (size_t done = 0; done < count; done += STRETCH) {
        double values[STRETCH], *sums = job->sums + done;
        size_t length = MIN(STRETCH, count - done);
        elements_to_doubles(dtype, job->bytes + done * dtype_size(dtype), length, values);
        for (size_t i = 0; i < length; i++) {
            sums[i] = first ? values[i] : sums[i] + values[i];
            finite &= isfinite(values[i]) != 0;
        }
    }
    return finite;
}

static int read_block(struct writing *writing, struct job *job, struct block_reader *readers,
                      size_t source, const struct block *block)
{
    int result = block_read(&readers[source], block, job->bytes, job->scratch);
    if (result < 0)
        writing->unread = &job->planned->sources.items[source];
    return result;
}

/* The oldest comes first, since the chunks of later ones are built on its. */
static int sum_block(struct writing *writing, struct job *job, struct block_reader *readers,
                     const struct block *block)
{
    struct planned_tensor *planned = job->planned;
    size_t versions = planned->sources.count;
    size_t count = block->elements * dtype_values(planned->dense.dtype);
    for (size_t i = versions; i-- > 0;) {
        TRY(read_block(writing, job, readers, i, block));
        if (!add_to_sums(job, dtype_component(readers[i].tensor->dtype), count, i + 1 == versions))
            planned->non_finite_in = planned->sources.items[i].weights->version;
    }
    for (size_t i = 0; i < count; i++)
        job->sums[i] /= (double)versions;
    planned->overflows +=
        rounding_apply(dtype_component(planned->dense.dtype), job->sums, count, job->scratch);
    return 0;
}

static void cast_block(struct job *job, enum dtype from, size_t count)
{
    enum dtype to = job->planned->dense.dtype;
    uint64_t overflows = 0;
    for (size_t done = 0; done < count; done += STRETCH) {
        double values[STRETCH];
        size_t length = MIN(STRETCH, count - done);
        elements_to_doubles(from, job->bytes + done * dtype_size(from), length, values);
        overflows += rounding_apply(to, values, length, job->scratch + done * dtype_size(to));
    }
    job->planned->overflows += overflows;
}

static int write_block(struct writing *writing, struct job *job, struct block_reader *readers,
                       const struct block *block)
{
    const struct tensor *dense = &job->planned->dense;
    bool mean = job->planned->sources.count > 1;
    bool cast = !mean && readers->tensor->dtype != dense->dtype;
    TRY(mean ? sum_block(writing, job, readers, block)
             : read_block(writing, job, readers, 0, block));
    if (cast)
        cast_block(job, readers->tensor->dtype, block->elements);
    return block_write(writing->fd, dense, block, mean || cast ? job->scratch : job->bytes);
}

static int write_blocks(void *context, void *memory)
{
    struct job *job = memory;
    size_t count = job->planned->sources.count;
    AUTO_FREE struct block_reader *readers = calloc(count, sizeof *readers);
    if (!readers)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        const struct tensor_source *source = &job->planned->sources.items[i];
        readers[i] = (struct block_reader){source->file->file.source, source->tensor, NULL};
    }
    int result = 0;
    for (uint64_t index = job->first; result == 0 && index < job->end; index++) {
        struct block block = block_at(&job->grid, index);
        result = write_block(context, job, readers, &block);
    }
    for (size_t i = 0; i < count; i++)
        block_reader_close(&readers[i]);
    return result;
}

static int start_write_back(void *context, void *memory)
{
    struct writing *writing = context;
    const struct job *job = memory;
    write_back_early(writing->fd, writing->written, job->length);
    writing->written += job->length;
    return 0;
}

int tensor_writing_run(export_plan *plan, int fd, uint64_t bytes,
                       const struct tensor_source **unread)
{
    struct writing writing = {plan, .fd = fd};
    struct pipeline pipeline = {&writing,     sizeof(struct job), take_blocks,
                                write_blocks, start_write_back,   NULL};
    AUTO_METER struct meter meter;
    int result = pipeline_run(&pipeline, bytes, meter_start(&meter, "exporting", bytes));
    *unread = writing.unread;
    return result;
}
