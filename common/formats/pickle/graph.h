/* A pickle as a graph of inert nodes. A call is recorded, never made.
 *
 *   pickle_graph.c    builds the graph
 *   pickle_arrays.c   knows the calls that make torch tensors and numpy arrays
 *   pickle_listing.c  walks it, and names what it finds */
#pragma once

#include "formats/pickle/opcodes.h"

/* Node 0 is None, and stands for whatever is absent, so lookups can be chained. */
typedef uint32_t node_id;

/* The callables that mean something here. */
enum callable {
    CALLABLE_OTHER,
    CALLABLE_STORAGE_CLASS, /* these two have a dtype */
    CALLABLE_TORCH_DTYPE,
    CALLABLE_TENSOR,    /* (storage, first, shape, stride, ...) */
    CALLABLE_TENSOR_V3, /* the same, with the dtype seventh */
    CALLABLE_WRAPPER,   /* stands for its first argument, or else the first of its state */
    CALLABLE_SUBCLASS,  /* (callable, class, arguments, state) */
    CALLABLE_EMBEDDED,  /* a storage, given as the bytes of a legacy file */
    CALLABLE_ORDERED_DICT,
    CALLABLE_ENCODE, /* bytes, given as text */
    CALLABLE_NUMPY_DTYPE,
    CALLABLE_NUMPY_ARRAY,
    CALLABLE_NUMPY_BUFFER,
    CALLABLE_NUMPY_SCALAR,
};

struct node {
    uint8_t kind;            /* an enum pickle_kind that makes a value */
    uint8_t callable, dtype; /* of a PICKLE_GLOBAL, or of the one that a PICKLE_CALL calls */
    uint8_t visits : 7, visiting : 1;
    node_id state; /* what BUILD gave it */
    union {
        int64_t integer;
        double real;
        struct {
            uint64_t offset, length;
        } text;
        /* Items in order; a dict's are keys and values in turn. Any object can be given items. */
        struct {
            uint32_t first, last, count;
            node_id arguments; /* of a PICKLE_CALL or PICKLE_PERSISTENT */
        };
    };
};

struct edge {
    node_id node;
    uint32_t next; /* 0 at the end */
};

struct graph {
    VEC(struct node) nodes;
    VEC(struct edge) edges;
    node_id root;
    struct cursor texts; /* strings stay in the file */
};

/* Reads one pickle, and moves `pickle->start` past it. Free the zeroed `graph` either way. */
int graph_load(struct span *pickle, struct graph *graph);
void graph_free(struct graph *graph);

static inline struct node *graph_node(const struct graph *graph, node_id id)
{
    return &graph->nodes.items[id];
}

bool node_has_items(const struct node *node);
bool node_is_text(const struct node *node);
node_id graph_item(const struct graph *graph, node_id container, size_t index);
/* As much of a string as fits; "" for any other node. A failed read shows in `texts.error`. */
void graph_text(struct graph *graph, node_id id, char *text, size_t room);

/* Where the storages lie that a torch pickle names by key. */
struct placed_storage {
    uint64_t key, offset, length;
};
typedef VEC(struct placed_storage) placed_storages;

/* A torch_legacy_visitor, whose context is the placed_storages. */
int placed_storages_add(void *context, uint64_t key, struct span elements);
void placed_storages_sort(placed_storages *storages);

void pickle_classify_global(const char *module, const char *name, struct node *node);
/* 1 if the call makes a tensor or an array of numbers, else 0. `storages` is sorted, or NULL. */
int pickle_as_tensor(struct graph *graph, const struct node *call, const placed_storages *storages,
                     struct tensor *tensor);

/* Lists the first pickle in `pickle`, and moves its start past it. `storages` may be NULL. */
int pickle_list_object(struct span *pickle, const char *prefix, placed_storages *storages,
                       struct listing *listing);
