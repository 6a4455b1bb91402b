#include "formats/pickle/tensor_names.h"

#include "formats/pickle/arrays.h"
#include "formats/tensors/elements.h"

#include <inttypes.h>
#include <stdio.h>

/* An object may be reached under several names, as a shared layer is. The bound keeps the walk
 * linear however the objects refer to each other. */
#define VISITS_MAX 8
/* A longer run of numbers is data (a generator's state, a history), not settings. */
#define SCALAR_ITEMS_MAX 8

struct walk {
    struct graph graph;
    const placed_storages *storages;
    struct listing *listing;
    char name[LIMIT_NAME_BYTES];
    unsigned depth;
    size_t steps;
};

static int visit_node(struct walk *walk, node_id id, bool with_scalars);

static int visit_as(struct walk *walk, const char *key, node_id id, bool with_scalars)
{
    /* Where a torch module keeps its parts. */
    if (str_equal(key, "_modules") || str_equal(key, "_parameters") || str_equal(key, "_buffers"))
        return visit_node(walk, id, with_scalars);
    /* An optimizer's list of parameter numbers. */
    with_scalars &= !str_equal(key, "params") || graph_node(&walk->graph, id)->kind != PICKLE_LIST;
    size_t length = strlen(walk->name);
    snprintf(walk->name + length, sizeof walk->name - length, "%s%s", length ? "." : "", key);
    int result = visit_node(walk, id, with_scalars);
    walk->name[length] = '\0';
    return result;
}

/* A key that is neither text nor a number, such as a tensor, goes by its place. */
static int visit_entry(struct walk *walk, node_id key, size_t place, node_id value,
                       bool with_scalars)
{
    const struct node *node = graph_node(&walk->graph, key);
    char text[256];
    if (node_is_text(node))
        graph_text(&walk->graph, key, text, sizeof text);
    else
        snprintf(text, sizeof text, "%" PRId64,
                 node->kind == PICKLE_INT ? node->integer : (int64_t)place);
    const struct node *held = graph_node(&walk->graph, value);
    if (!*walk->name && (node_has_items(held) || held->kind == PICKLE_BYTES))
        TRY(listing_add_key(walk->listing, text));
    return visit_as(walk, text, value, with_scalars);
}

static int visit_items(struct walk *walk, const struct node *node, bool with_scalars)
{
    const struct edge *edges = walk->graph.edges.items;
    bool keyed = node->kind != PICKLE_TUPLE && node->kind != PICKLE_LIST;
    with_scalars &= keyed || node->count <= SCALAR_ITEMS_MAX;
    size_t place = 0;
    for (uint32_t at = node->first; at; at = edges[at].next) {
        node_id key = keyed ? edges[at].node : 0;
        if (keyed && !(at = edges[at].next))
            break;
        TRY(visit_entry(walk, key, place++, edges[at].node, with_scalars));
    }
    return 0;
}

/* Python 2 gives an OrderedDict its items as a list of pairs. */
static int visit_pairs(struct walk *walk, node_id id, bool with_scalars)
{
    const struct graph *graph = &walk->graph;
    struct node *list = graph_node(graph, id);
    if (list->kind != PICKLE_LIST || list->visits == VISITS_MAX)
        return 0;
    list->visits++;
    size_t place = 0;
    for (uint32_t at = list->first; at; at = graph->edges.items[at].next) {
        node_id pair = graph->edges.items[at].node;
        TRY(visit_entry(walk, graph_item(graph, pair, 0), place++, graph_item(graph, pair, 1),
                        with_scalars));
    }
    return 0;
}

/* numpy.save wraps an object in an array of one. */
static int visit_object_array(struct walk *walk, node_id objects, bool with_scalars)
{
    const struct node *list = graph_node(&walk->graph, objects);
    bool single = list->kind == PICKLE_LIST && list->count == 1;
    return visit_node(walk, single ? graph_item(&walk->graph, objects, 0) : objects, with_scalars);
}

static int visit_object(struct walk *walk, const struct node *call, bool with_scalars)
{
    const struct graph *graph = &walk->graph;
    node_id first = graph_item(graph, call->arguments, 0);
    switch (call->callable) {
    case CALLABLE_WRAPPER:
        return visit_node(walk, first ? first : graph_item(graph, call->state, 0), false);
    case CALLABLE_SUBCLASS:
        return visit_node(walk, graph_item(graph, call->arguments, 3), false);
    case CALLABLE_NUMPY_ARRAY:
        return visit_object_array(walk, graph_item(graph, call->state, 4), with_scalars);
    case CALLABLE_NUMPY_DTYPE:
        return 0;
    case CALLABLE_ORDERED_DICT: /* its state is a state dict's notes on versions */
        TRY(visit_pairs(walk, first, with_scalars));
        return visit_items(walk, call, with_scalars);
    default:
        TRY(visit_node(walk, call->arguments, false));
        TRY(visit_items(walk, call, with_scalars));
        return visit_node(walk, call->state, with_scalars);
    }
}

/* 1 if the call made a tensor or a number. */
static int add_array(struct walk *walk, const struct node *call, bool with_scalars)
{
    struct tensor tensor;
    double value;
    int result = pickle_as_tensor(&walk->graph, call, walk->storages, &tensor);
    if (result <= 0)
        return result;
    if (call->callable != CALLABLE_NUMPY_SCALAR)
        result = listing_add_tensor(walk->listing, walk->name, &tensor);
    else if (with_scalars &&
             (result = elements_first_value(walk->graph.texts.source, &tensor, &value)) == 0)
        result = listing_add_scalar(walk->listing, walk->name, value);
    return result < 0 && result != -ENOTSUP ? result : 1;
}

static int visit_node(struct walk *walk, node_id id, bool with_scalars)
{
    struct node *node = graph_node(&walk->graph, id);
    if (++walk->steps > 2 * LIMIT_PICKLE_OBJECTS)
        return -E2BIG;
    if (with_scalars && (node->kind == PICKLE_INT || node->kind == PICKLE_FLOAT))
        return listing_add_scalar(walk->listing, walk->name,
                                  node->kind == PICKLE_INT ? (double)node->integer : node->real);
    if (!node_has_items(node) || node->visiting || node->visits == VISITS_MAX)
        return 0;
    int result = node->kind == PICKLE_CALL ? add_array(walk, node, with_scalars) : 0;
    if (result)
        return MIN(result, 0);
    if (walk->depth == LIMIT_DEPTH)
        return -E2BIG;
    walk->depth++;
    node->visits += node->kind != PICKLE_CALL || node->callable != CALLABLE_WRAPPER;
    node->visiting = true;
    result = node->kind == PICKLE_CALL ? visit_object(walk, node, with_scalars)
                                       : visit_items(walk, node, with_scalars);
    node->visiting = false;
    walk->depth--;
    return result;
}

int pickle_list_object(struct span *pickle, const char *prefix, placed_storages *storages,
                       struct listing *listing)
{
    struct walk walk = {.storages = storages, .listing = listing};
    snprintf(walk.name, sizeof walk.name, "%s", prefix);
    if (storages)
        placed_storages_sort(storages);
    int result = graph_load(pickle, &walk.graph);
    if (result == 0)
        result = visit_node(&walk, walk.graph.root, true);
    graph_free(&walk.graph);
    return result < 0 ? result : walk.graph.texts.error;
}
