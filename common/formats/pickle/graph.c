#include "formats/pickle/graph.h"

#include "formats/json/tokens.h"
#include "formats/pickle/joblib.h"

/* The reader has already held each opcode to the depth of the stack. */
struct machine {
    struct graph *graph;
    VEC(node_id) stack, memo;
    struct joblib joblib;
};

bool node_has_items(const struct node *node)
{
    return node->kind == PICKLE_TUPLE || node->kind == PICKLE_LIST || node->kind == PICKLE_DICT ||
           node->kind == PICKLE_CALL || node->kind == PICKLE_OTHER;
}

bool node_is_text(const struct node *node)
{
    return node->kind == PICKLE_STRING || node->kind == PICKLE_BYTES ||
           node->kind == PICKLE_ESCAPED;
}

node_id graph_item(const struct graph *graph, node_id container, size_t index)
{
    const struct node *node = graph_node(graph, container);
    uint32_t edge = node_has_items(node) ? node->first : 0;
    for (; edge && index; index--)
        edge = graph->edges.items[edge].next;
    return graph->edges.items[edge].node;
}

void graph_text(struct graph *graph, node_id id, char *text, size_t room)
{
    const struct node *node = graph_node(graph, id);
    text[0] = '\0';
    if (node_is_text(node)) {
        cursor_seek(&graph->texts, node->text.offset);
        cursor_text(&graph->texts, node->text.length, text, room);
    }
}

static int push_id(struct machine *machine, node_id id)
{
    return machine->stack.count < LIMIT_PICKLE_OBJECTS ? VEC_PUSH(&machine->stack, id) : -E2BIG;
}

static int push_node(struct machine *machine, struct node node)
{
    struct graph *graph = machine->graph;
    if (graph->nodes.count >= LIMIT_PICKLE_OBJECTS)
        return -E2BIG;
    TRY(VEC_PUSH(&graph->nodes, node));
    return push_id(machine, (node_id)graph->nodes.count - 1);
}

static int add_items(struct graph *graph, struct node *to, const node_id *items, size_t count)
{
    if (graph->edges.count + count > LIMIT_PICKLE_OBJECTS)
        return -E2BIG;
    for (size_t i = 0; i < count && node_has_items(to); i++) {
        uint32_t edge = (uint32_t)graph->edges.count;
        TRY(VEC_PUSH(&graph->edges, (struct edge){.node = items[i]}));
        *(to->count++ ? &graph->edges.items[to->last].next : &to->first) = edge;
        to->last = edge;
    }
    return 0;
}

static int memoize_top(struct machine *machine, uint64_t slot)
{
    if (slot >= LIMIT_PICKLE_OBJECTS)
        return -E2BIG;
    while (machine->memo.count <= slot)
        TRY(VEC_PUSH(&machine->memo, 0));
    machine->memo.items[slot] = *VEC_LAST(&machine->stack);
    return 0;
}

static void make_global(struct graph *graph, struct pickle_op *op, const node_id *popped,
                        struct node *node)
{
    char module[64], name[64], *newline = strchr(op->text, '\n');
    enum dtype dtype = DTYPE_OPAQUE;
    node->kind = PICKLE_GLOBAL;
    if (op->kind == PICKLE_STACK_GLOBAL) {
        graph_text(graph, popped[0], module, sizeof module);
        graph_text(graph, popped[1], name, sizeof name);
        node->callable = callable_named(module, name, &dtype);
    } else if (newline) {
        *newline = '\0';
        node->callable = callable_named(op->text, newline + 1, &dtype);
    }
    node->dtype = dtype;
}

static int make_node(struct machine *machine, struct pickle_op *op, const node_id *popped)
{
    struct graph *graph = machine->graph;
    struct node node = {.kind = op->kind};
    bool quoted = op->kind == PICKLE_ESCAPED && op->text[0] == '\'' && op->length >= 2;
    switch (op->kind) {
    case PICKLE_BOOL:
    case PICKLE_INT:
    case PICKLE_FLOAT:
        node.integer = op->number;
        break;
    case PICKLE_FLOAT_TEXT:
        node.kind = json_number(op->text, &node.real) ? PICKLE_FLOAT : PICKLE_NONE;
        break;
    case PICKLE_STRING:
    case PICKLE_BYTES:
    case PICKLE_ESCAPED:
        node.text.offset = op->offset + quoted;
        node.text.length = op->length - 2 * quoted;
        break;
    case PICKLE_GLOBAL:
    case PICKLE_STACK_GLOBAL:
        make_global(graph, op, popped, &node);
        break;
    case PICKLE_CALL:
        if (graph_node(graph, popped[0])->kind == PICKLE_GLOBAL)
            node.callable = graph_node(graph, popped[0])->callable;
        node.arguments = popped[1];
        break;
    case PICKLE_PERSISTENT:
        node.arguments = popped[0];
        break;
    case PICKLE_TUPLE:
    case PICKLE_LIST:
    case PICKLE_DICT:
        TRY(add_items(graph, &node, popped, op->pops));
        break;
    default:
        break;
    }
    return push_node(machine, node);
}

/* The bytes that follow one of joblib's descriptions of an array become its arguments. */
static int attach_bytes(struct machine *machine, const struct pickle_op *op)
{
    TRY(push_node(machine, (struct node){PICKLE_BYTES, .text = {op->offset, op->length}}));
    node_id bytes = machine->stack.items[--machine->stack.count];
    struct node *array = graph_node(machine->graph, *VEC_LAST(&machine->stack));
    if (array->kind == PICKLE_CALL) {
        array->callable = CALLABLE_JOBLIB_ARRAY;
        array->arguments = bytes;
    }
    return 0;
}

static int apply_opcode(struct machine *machine, struct pickle_op *op)
{
    struct graph *graph = machine->graph;
    machine->stack.count -= op->pops;
    const node_id *popped = machine->stack.items + machine->stack.count;
    struct node *top = graph_node(graph, popped[-1]);
    switch (op->kind) {
    case PICKLE_IGNORED:
    case PICKLE_MARK:
    case PICKLE_POP:
        return 0;
    case PICKLE_DUP:
        return push_id(machine, popped[-1]);
    case PICKLE_PUT:
        return memoize_top(machine, (uint64_t)op->number);
    case PICKLE_GET:
        if ((uint64_t)op->number >= machine->memo.count)
            return -EBADMSG;
        return push_id(machine, machine->memo.items[op->number]);
    case PICKLE_SETITEM:
    case PICKLE_APPEND:
        /* An object's items are a dict's unless it is appended to. */
        if (op->kind == PICKLE_APPEND && top->kind == PICKLE_CALL)
            top->kind = PICKLE_LIST;
        return add_items(graph, top, popped, op->pops);
    case PICKLE_BUILD:
        if (node_has_items(top))
            top->state = popped[0];
        return op->offset ? attach_bytes(machine, op) : 0;
    default:
        return make_node(machine, op, popped);
    }
}

static int apply_all_opcodes(struct machine *machine, struct cursor *cursor)
{
    struct pickle_reader reader = {.cursor = cursor};
    struct pickle_op op;
    int more;
    /* None stays at the bottom of the stack, so there is always a top. */
    TRY(push_node(machine, (struct node){.kind = PICKLE_NONE}));
    TRY(VEC_PUSH(&machine->graph->edges, (struct edge){0}));
    while ((more = joblib_next(&machine->joblib, &reader, &op)) > 0)
        TRY(apply_opcode(machine, &op));
    machine->graph->root = *VEC_LAST(&machine->stack);
    return more;
}

int graph_load(struct span *pickle, struct graph *graph)
{
    struct machine machine = {.graph = graph};
    struct cursor cursor;
    cursor_open(&cursor, *pickle);
    cursor_open(&graph->texts, *pickle);
    int result = apply_all_opcodes(&machine, &cursor);
    pickle->start = cursor.at;
    VEC_FREE(&machine.stack);
    VEC_FREE(&machine.memo);
    joblib_free(&machine.joblib);
    return result < 0 ? result : graph->texts.error;
}

void graph_free(struct graph *graph)
{
    VEC_FREE(&graph->nodes);
    VEC_FREE(&graph->edges);
}
