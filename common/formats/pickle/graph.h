/* A pickle as a graph of inert nodes. A call is recorded, never made. Strings and bytes stay in the
 * file, so the graph is valid only as long as its source. */
#pragma once

#include "formats/pickle/callables.h"
#include "formats/pickle/opcodes.h"
#include "sys/containers/vec.h"

/* Node 0 is None, and stands for whatever is absent, so lookups can be chained. */
typedef uint32_t node_id;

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
