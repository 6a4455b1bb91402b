#include "formats/onnx.h"

#define IR_VERSION_MAX 32
#define TEXT_MAX (64 * KIB)

enum { WIRE_NUMBER = 0, WIRE_COUNTED = 2 };
enum { IR_VERSION = 1, MODEL_VERSION = 5, GRAPH = 7, OPERATOR_SETS = 8, LAST_FIELD = 31 };
enum { GRAPH_NODE = 1, NODE_OUTPUT = 2 };

struct field {
    uint64_t number, wire;
    uint64_t value; /* or the length of what follows */
};

static uint64_t read_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor_fail(cursor, -EBADMSG);
    return 0;
}

static struct field read_field(struct cursor *cursor)
{
    uint64_t key = read_varint(cursor);
    return (struct field){key >> 3, key & 7, read_varint(cursor)};
}

static bool is_of_model(struct field field)
{
    bool is_number = field.number == IR_VERSION || field.number == MODEL_VERSION;
    return field.number && field.number <= LAST_FIELD &&
           field.wire == (is_number ? WIRE_NUMBER : WIRE_COUNTED);
}

/* A graph starts with a node, and a node with the name of an input or an output. */
static bool starts_graph(struct cursor *cursor, uint64_t length)
{
    struct field node = read_field(cursor), name = read_field(cursor);
    return !cursor->error && node.number == GRAPH_NODE && node.wire == WIRE_COUNTED &&
           node.value < length && name.number && name.number <= NODE_OUTPUT &&
           name.wire == WIRE_COUNTED && name.value < node.value;
}

const char *onnx_recognise(const struct file_head *head)
{
    if (head->bytes[0] != IR_VERSION << 3 || !head->bytes[1] || head->bytes[1] > IR_VERSION_MAX)
        return NULL;
    struct cursor cursor;
    cursor_open(&cursor, head->file);
    for (uint64_t last = 0;;) {
        struct field field = read_field(&cursor);
        if (cursor.error || !is_of_model(field) || field.number <= last || field.number > GRAPH)
            return NULL;
        if (field.number == GRAPH)
            return starts_graph(&cursor, field.value) ? "onnx" : NULL;
        if (field.wire == WIRE_COUNTED && field.value > TEXT_MAX)
            return NULL;
        cursor_skip(&cursor, field.wire == WIRE_COUNTED ? field.value : 0);
        last = field.number;
    }
}

int onnx_check(const struct file_head *head, struct check *check)
{
    struct cursor cursor;
    bool has_operator_sets = false;
    cursor_open(&cursor, head->file);
    for (uint64_t seen = 0; cursor_left(&cursor); seen++) {
        struct field field = read_field(&cursor);
        if (!is_of_model(field) || seen == LIMIT_VALUES)
            cursor_fail(&cursor, seen == LIMIT_VALUES ? -E2BIG : -EBADMSG);
        cursor_skip(&cursor, field.wire == WIRE_COUNTED ? field.value : 0);
        has_operator_sets |= field.number == OPERATOR_SETS;
    }
    if (cursor.error == -ENODATA)
        return check_incomplete(check, "it ends inside one of its fields");
    TRY(cursor.error);
    check->last_part = has_operator_sets ? LAST_PART_PRESENT : LAST_PART_MISSING;
    return -EBADMSG;
}
