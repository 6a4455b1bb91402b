#include "formats/pickle/arrays.h"

#include "formats/numpy/npy_header.h"
#include "formats/parsing/parser.h"
#include "formats/torch/legacy_layout.h"

#define JOBLIB_SETTINGS_MAX ((size_t)8)

static struct node *item_of(const struct graph *graph, node_id container, size_t index)
{
    return graph_node(graph, graph_item(graph, container, index));
}

static bool is_call(const struct node *node, enum callable callable)
{
    return node->kind == PICKLE_CALL && node->callable == callable;
}

static bool read_count(const struct node *node, uint64_t *count)
{
    *count = node->kind == PICKLE_INT ? (uint64_t)node->integer : 0;
    return node->kind == PICKLE_INT && node->integer >= 0;
}

static bool read_counts(const struct graph *graph, node_id id, uint64_t *counts, unsigned *rank)
{
    if (is_call(graph_node(graph, id), CALLABLE_WRAPPER))
        id = graph_item(graph, graph_node(graph, id)->arguments, 0);
    const struct node *tuple = graph_node(graph, id);
    if ((tuple->kind != PICKLE_TUPLE && tuple->kind != PICKLE_LIST) ||
        tuple->count > TENSOR_RANK_MAX)
        return false;
    *rank = tuple->count;
    for (unsigned i = 0; i < *rank; i++)
        if (!read_count(item_of(graph, id, i), &counts[i]))
            return false;
    return true;
}

/* From ("storage", class, key, device, count[, (key, first, count) of a view of it]). */
static bool read_storage(struct graph *graph, const struct node *storage,
                         const placed_storages *storages, struct tensor *tensor)
{
    if (storage->kind != PICKLE_PERSISTENT)
        return false;
    char text[80];
    graph_text(graph, graph_item(graph, storage->arguments, 2), text, sizeof text);
    const struct placed_storage *found =
        storages ? placed_storages_find(storages, torch_key(text)) : NULL;
    tensor->storage_offset = found ? found->offset : 0;
    tensor->storage_length = found ? found->length : 0;
    const struct node *class = item_of(graph, storage->arguments, 1);
    tensor->dtype = class->callable == CALLABLE_STORAGE_CLASS ? class->dtype : DTYPE_OPAQUE;
    read_count(item_of(graph, graph_item(graph, storage->arguments, 5), 1), &tensor->first);
    return true;
}

/* Under plain pickle.dump, each storage is a small legacy file of its own. */
static int read_embedded_storage(const struct graph *outer, const struct node *bytes,
                                 struct tensor *tensor)
{
    if (bytes->kind != PICKLE_BYTES)
        return 1;
    /* All that describes it is in its first bytes, and its elements are its last. */
    struct span start = {outer->texts.source, bytes->text.offset,
                         bytes->text.offset + MIN(bytes->text.length, 512)};
    struct span object = {0};
    CLEANUP(graph_free) struct graph graph = {0};
    int result = torch_legacy_walk(start, &object, NULL);
    if (object.source)
        result = graph_load(&object, &graph);
    if (result < 0 || !object.source)
        return error_is_finding(result) ? 0 : result;
    const struct node *storage = graph_node(&graph, graph.root);
    uint64_t count;
    if (!read_storage(&graph, storage, NULL, tensor) ||
        !read_count(item_of(&graph, storage->arguments, 4), &count) ||
        count > bytes->text.length / dtype_size(tensor->dtype))
        return 0;
    tensor->storage_length = count * dtype_size(tensor->dtype);
    tensor->storage_offset = bytes->text.offset + bytes->text.length - tensor->storage_length;
    return 1;
}

static int read_torch(struct graph *graph, enum callable callable, node_id arguments,
                      const placed_storages *storages, struct tensor *tensor)
{
    const struct node *storage = item_of(graph, arguments, 0);
    int found = is_call(storage, CALLABLE_EMBEDDED)
                    ? read_embedded_storage(graph, item_of(graph, storage->arguments, 0), tensor)
                    : read_storage(graph, storage, storages, tensor);
    if (found <= 0)
        return found;
    uint64_t first;
    unsigned strides;
    if (!read_count(item_of(graph, arguments, 1), &first) ||
        !read_counts(graph, graph_item(graph, arguments, 2), tensor->shape, &tensor->rank) ||
        !read_counts(graph, graph_item(graph, arguments, 3), tensor->stride, &strides))
        return 0;
    tensor->first += first;
    if (callable == CALLABLE_TENSOR_V3)
        tensor->dtype = item_of(graph, arguments, 6)->dtype;
    return strides == tensor->rank;
}

/* The type is a call with a code such as "f4"; its state has the byte order second. */
static enum dtype read_numpy_dtype(struct graph *graph, const struct node *type)
{
    char description[16];
    uint64_t size;
    if (!is_call(type, CALLABLE_NUMPY_DTYPE))
        return DTYPE_OPAQUE;
    graph_text(graph, graph_item(graph, type->state, 1), description, 2);
    graph_text(graph, graph_item(graph, type->arguments, 0), description + strlen(description), 8);
    return npy_dtype(description, &size);
}

static int read_numpy(struct graph *graph, const struct node *type, node_id shape,
                      const struct node *data, bool column_major, struct tensor *tensor)
{
    tensor->dtype = read_numpy_dtype(graph, type);
    bool as_text = is_call(data, CALLABLE_ENCODE);
    if (as_text)
        data = item_of(graph, data->arguments, 0);
    if (data->kind == PICKLE_LIST) /* of objects */
        return 0;
    if (shape && !read_counts(graph, shape, tensor->shape, &tensor->rank))
        return 0;
    if (tensor_place(tensor, node_is_text(data) ? data->text.offset : 0, column_major) < 0)
        return 0;
    tensor->storage_length = data->kind == PICKLE_BYTES ? data->text.length : 0;
    if (as_text && data->kind == PICKLE_STRING)
        tensor->text_length = data->text.length;
    return 1;
}

static node_id value_of(struct graph *graph, node_id dict, const char *key)
{
    char text[8];
    for (size_t i = 0; i < 2 * JOBLIB_SETTINGS_MAX; i += 2) {
        graph_text(graph, graph_item(graph, dict, i), text, sizeof text);
        if (str_equal(text, key))
            return graph_item(graph, dict, i + 1);
    }
    return 0;
}

static int read_joblib(struct graph *graph, const struct node *call, struct tensor *tensor)
{
    char order[2];
    graph_text(graph, value_of(graph, call->state, "order"), order, sizeof order);
    return read_numpy(graph, graph_node(graph, value_of(graph, call->state, "dtype")),
                      value_of(graph, call->state, "shape"), graph_node(graph, call->arguments),
                      order[0] == 'F', tensor);
}

int pickle_as_tensor(struct graph *graph, const struct node *call, const placed_storages *storages,
                     struct tensor *tensor)
{
    enum callable callable = call->callable;
    node_id arguments = call->arguments, state = call->state;
    if (callable == CALLABLE_SUBCLASS) {
        callable = item_of(graph, arguments, 0)->callable;
        arguments = graph_item(graph, arguments, 2);
    }
    *tensor = (struct tensor){0};
    char order[2];
    switch (callable) {
    case CALLABLE_TENSOR:
    case CALLABLE_TENSOR_V3:
        return read_torch(graph, callable, arguments, storages, tensor);
    case CALLABLE_NUMPY_ARRAY: /* (version, shape, type, column-major, data) */
        return read_numpy(graph, item_of(graph, state, 2), graph_item(graph, state, 1),
                          item_of(graph, state, 4), item_of(graph, state, 3)->integer == 1, tensor);
    case CALLABLE_NUMPY_BUFFER: /* (data, type, shape, order) */
        graph_text(graph, graph_item(graph, arguments, 3), order, sizeof order);
        return read_numpy(graph, item_of(graph, arguments, 1), graph_item(graph, arguments, 2),
                          item_of(graph, arguments, 0), order[0] == 'F', tensor);
    case CALLABLE_JOBLIB_ARRAY:
        return read_joblib(graph, call, tensor);
    case CALLABLE_NUMPY_SCALAR: /* (type, data) */
        return read_numpy(graph, item_of(graph, arguments, 0), 0, item_of(graph, arguments, 1),
                          false, tensor);
    default:
        return 0;
    }
}
