#include "formats/tensors/blocks.h"

#include "sys/file.h"

/* Where the order changes, bigger blocks make longer runs to write. Elsewhere these suit caches. */
#define BLOCK_ELEMENTS_IN_ORDER ((size_t)1 << 17)

/* Lists the axes from the outermost in the storage on. Returns whether that is row-major order. */
static bool storage_order(const struct tensor *tensor, unsigned order[TENSOR_RANK_MAX])
{
    bool row_major = true;
    for (unsigned axis = 0; axis < tensor->rank; axis++) {
        unsigned to = axis;
        for (; to && tensor->stride[order[to - 1]] < tensor->stride[axis]; to--) {
            row_major &= tensor->shape[axis] == 1 || tensor->shape[order[to - 1]] == 1;
            order[to] = order[to - 1];
        }
        order[to] = axis;
    }
    return row_major;
}

static uint64_t blocks_along(const struct block_grid *grid, unsigned axis)
{
    return (grid->shape[axis] + grid->block_shape[axis] - 1) / grid->block_shape[axis];
}

struct block_grid block_grid_of(const struct tensor *tensor, bool row_major)
{
    struct block_grid grid = {tensor->rank, .count = 1};
    unsigned order[TENSOR_RANK_MAX];
    row_major |= storage_order(tensor, order);
    size_t room = row_major ? BLOCK_ELEMENTS_IN_ORDER : BLOCK_ELEMENTS_MAX;
    for (unsigned i = grid.rank; i-- > 0;) {
        unsigned axis = row_major ? i : order[i];
        grid.shape[axis] = tensor->shape[axis];
        uint64_t length = MAX(tensor->shape[axis], 1);
        grid.block_shape[axis] = MIN(length, room);
        room = MAX(room / length, 1);
        grid.count *= blocks_along(&grid, axis);
    }
    return grid;
}

struct block block_at(const struct block_grid *grid, uint64_t index)
{
    struct block block = {.elements = 1};
    for (unsigned axis = grid->rank; axis-- > 0;) {
        block.start[axis] = index % blocks_along(grid, axis) * grid->block_shape[axis];
        block.shape[axis] = MIN(grid->block_shape[axis], grid->shape[axis] - block.start[axis]);
        block.elements *= block.shape[axis];
        index /= blocks_along(grid, axis);
    }
    return block;
}

static struct tensor view_of(const struct tensor *tensor, const struct block *block)
{
    struct tensor view = *tensor;
    for (unsigned axis = 0; axis < view.rank; axis++) {
        view.first += block->start[axis] * view.stride[axis];
        view.shape[axis] = block->shape[axis];
    }
    return view;
}

/* Where the `number`th of the runs begins that the axes before `inner` count, in elements. */
static uint64_t run_start(const struct tensor *view, unsigned inner, uint64_t number)
{
    uint64_t start = view->first;
    for (unsigned axis = inner; axis-- > 0; number /= view->shape[axis])
        start += number % view->shape[axis] * view->stride[axis];
    return start;
}

/* `packed` has the view's elements without gaps, in the order of its storage. */
static void to_row_major(struct tensor view, const unsigned *order, const uint8_t *packed,
                         uint8_t *bytes)
{
    size_t size = dtype_size(view.dtype), count = 1;
    for (unsigned i = view.rank; i-- > 0; count *= view.shape[order[i]])
        view.stride[order[i]] = count;
    view.first = 0;
    unsigned last = view.rank - 1;
    for (size_t row = 0; row < count / view.shape[last]; row++) {
        const uint8_t *from = packed + run_start(&view, last, row) * size;
        for (size_t i = 0; i < view.shape[last]; i++, bytes += size)
            memcpy(bytes, from + i * view.stride[last] * size, size);
    }
}

static int read_elements(struct element_reader *reader, const struct block *block, void *bytes)
{
    ssize_t count = elements_read(reader, bytes, block->elements * dtype_size(reader->view.dtype));
    return (int)MIN(count, 0);
}

static int read_next(struct block_reader *reader, const struct block *block, void *bytes)
{
    if (!reader->sequence) {
        if (!(reader->sequence = malloc(sizeof *reader->sequence)))
            return -ENOMEM;
        TRY(elements_open(reader->sequence, reader->source, reader->tensor));
    }
    return read_elements(reader->sequence, block, bytes);
}

int block_read(struct block_reader *reader, const struct block *block, void *bytes, void *scratch)
{
    if (tensor_is_sequential(reader->tensor))
        return read_next(reader, block, bytes);
    struct tensor view = view_of(reader->tensor, block), stored = view;
    unsigned order[TENSOR_RANK_MAX];
    bool row_major = storage_order(&view, order);
    tensor_sort_axes(&stored);
    AUTO_ELEMENTS struct element_reader elements;
    TRY(elements_open(&elements, reader->source, &stored));
    TRY(read_elements(&elements, block, row_major ? bytes : scratch));
    if (!row_major)
        to_row_major(view, order, scratch, bytes);
    return 0;
}

void block_reader_close(struct block_reader *reader)
{
    if (reader->sequence)
        elements_close(reader->sequence);
    free(TAKE(reader->sequence, NULL));
}

int block_write(int fd, const struct tensor *dense, const struct block *block, const void *bytes)
{
    struct tensor view = view_of(dense, block);
    size_t size = dtype_size(view.dtype), length = 1;
    unsigned inner = view.rank;
    while (inner && view.stride[inner - 1] == length)
        length *= view.shape[--inner];
    for (size_t run = 0; run < block->elements / length; run++)
        TRY(file_write_exact(fd, (const char *)bytes + run * length * size, length * size,
                             view.storage_offset + run_start(&view, inner, run) * size));
    return 0;
}
