#include "formats/pickle/joblib.h"

#include "formats/numpy/npy_header.h"

/* In a numpy type's state, which is a tuple. */
#define STATE_SIZE_AT 5
#define STATE_FLAGS_AT 7
#define FLAG_HAS_OBJECTS 1
#define PROTO 0x80

enum meaning {
    NOTHING,
    COUNT,     /* a number, or the product of a tuple of them */
    TYPE_CODE, /* such as "f4", or a tuple that starts with one */
    TYPE_STATE,
    SETTINGS, /* a dict */
    WRAPPER,
    /* Those from here on are also fetched from the memo. */
    TYPE,
    TYPE_CLASS,
    WRAPPER_CLASS, /* or a tuple that starts with it */
    KEY_SHAPE,
    KEY_PADDING,
};

struct joblib_value {
    uint8_t meaning;
    bool has_count, has_objects, padded;
    uint32_t slot; /* in the pickle's memo, plus 1 */
    uint64_t count, element_size;
};

static int compare_slots(const void *a, const void *b)
{
    return ORDER(((const struct joblib_value *)a)->slot, ((const struct joblib_value *)b)->slot);
}

static struct joblib_value *recall(const struct joblib *joblib, uint64_t slot)
{
    return VEC_SEARCH(&joblib->memo, &(struct joblib_value){.slot = (uint32_t)slot}, compare_slots);
}

/* Picklers count their slots up, which keeps the memo sorted. */
static int memoize(struct joblib *joblib, struct joblib_value *value, uint64_t slot)
{
    if (value->meaning < TYPE || (joblib->memo.count && VEC_LAST(&joblib->memo)->slot >= slot))
        return 0;
    value->slot = (uint32_t)slot;
    return joblib->memo.count < LIMIT_PICKLE_OBJECTS ? VEC_PUSH(&joblib->memo, *value) : -E2BIG;
}

/* A class is named by one opcode, or by the second of two strings. */
static struct joblib_value value_of_text(const struct pickle_op *op)
{
    const char *newline = op->kind == PICKLE_GLOBAL ? strchr(op->text, '\n') : NULL;
    const char *text = newline ? newline + 1 : op->text;
    struct joblib_value value = {0};
    if (str_equal(text, JOBLIB_WRAPPER))
        value.meaning = WRAPPER_CLASS;
    else if (str_equal(text, "dtype"))
        value.meaning = TYPE_CLASS;
    else if (str_equal(text, "shape"))
        value.meaning = KEY_SHAPE;
    else if (str_equal(text, "numpy_array_alignment_bytes"))
        value.meaning = KEY_PADDING;
    else if (text[0] && text[1] >= '1' && text[1] <= '9')
        value.meaning = TYPE_CODE;
    if (value.meaning == TYPE_CODE)
        npy_dtype(text, &value.element_size);
    return value;
}

static struct joblib_value value_of_tuple(const struct joblib_value *items, size_t length)
{
    if (length && (items->meaning == TYPE_CODE || items->meaning == WRAPPER_CLASS))
        return (struct joblib_value){items->meaning, .element_size = items->element_size};
    struct joblib_value product = {COUNT, .count = 1};
    for (size_t i = 0; i < length; i++)
        if (items[i].meaning != COUNT ||
            __builtin_mul_overflow(product.count, items[i].count, &product.count))
            product.meaning = NOTHING;
    if (product.meaning || length <= STATE_FLAGS_AT)
        return product;
    return (struct joblib_value){TYPE_STATE, .element_size = items[STATE_SIZE_AT].count,
                                 .has_objects = items[STATE_FLAGS_AT].count & FLAG_HAS_OBJECTS};
}

static struct joblib_value value_of_call(struct joblib_value callable,
                                         struct joblib_value arguments)
{
    if (callable.meaning == WRAPPER_CLASS || arguments.meaning == WRAPPER_CLASS)
        return (struct joblib_value){.meaning = WRAPPER};
    return (struct joblib_value){callable.meaning == TYPE_CLASS ? TYPE : NOTHING,
                                 .element_size = arguments.element_size};
}

static struct joblib_value value_made(const struct joblib *joblib, const struct pickle_op *op,
                                      const struct joblib_value *popped)
{
    const struct joblib_value *found;
    switch (op->kind) {
    case PICKLE_INT:
        return (struct joblib_value){op->number < 0 ? NOTHING : COUNT, .count = MAX(op->number, 0)};
    case PICKLE_STRING:
    case PICKLE_BYTES:
    case PICKLE_ESCAPED:
    case PICKLE_GLOBAL:
        return value_of_text(op);
    case PICKLE_STACK_GLOBAL:
        return popped[1];
    case PICKLE_TUPLE:
        return value_of_tuple(popped, op->pops);
    case PICKLE_DICT:
        return (struct joblib_value){.meaning = SETTINGS};
    case PICKLE_CALL:
        return value_of_call(popped[0], popped[1]);
    case PICKLE_GET:
        found = recall(joblib, (uint64_t)op->number + 1);
        return found ? *found : (struct joblib_value){0};
    default:
        return (struct joblib_value){0};
    }
}

static void set_items(struct joblib_value *settings, const struct joblib_value *items, size_t count)
{
    for (size_t i = 0; i + 1 < count && settings->meaning == SETTINGS; i += 2) {
        const struct joblib_value *key = &items[i], *value = key + 1;
        if (key->meaning == KEY_SHAPE) {
            settings->has_count = value->meaning == COUNT;
            settings->count = value->count;
        } else if (key->meaning == KEY_PADDING) {
            settings->padded = value->meaning == COUNT;
        } else if (value->meaning == TYPE) {
            settings->element_size = value->element_size;
            settings->has_objects = value->has_objects;
        }
    }
}

/* The code gives the size of a plain type, and the state that of a record or a string. */
static void build_type(struct joblib *joblib, struct joblib_value *type, struct joblib_value state)
{
    struct joblib_value *memoized = recall(joblib, type->slot);
    type->element_size = state.element_size ? state.element_size : type->element_size;
    type->has_objects = state.has_objects;
    if (memoized)
        *memoized = *type;
}

static int skip_array(struct pickle_reader *reader, struct joblib_value settings,
                      struct pickle_op *op)
{
    struct cursor *cursor = reader->cursor;
    /* An array of objects is a pickle of its own. No padding is as long as its first byte says. */
    if (settings.has_objects || (settings.padded && cursor_peek(cursor) == PROTO)) {
        struct pickle_reader inner = {.cursor = cursor, .opcodes = reader->opcodes};
        int result = pickle_skip(&inner);
        reader->opcodes = inner.opcodes;
        return result;
    }
    if (!settings.has_count || (settings.count && !settings.element_size))
        return cursor_fail(cursor, cursor_left(cursor) ? -EBADMSG : -ENODATA);
    cursor_skip(cursor, settings.padded ? cursor_byte(cursor) : 0);
    op->offset = cursor->at;
    cursor_skip_items(cursor, settings.count, settings.element_size);
    op->length = cursor->at - op->offset;
    return cursor->error;
}

static int push(struct joblib *joblib, struct joblib_value value)
{
    return joblib->stack.count < LIMIT_PICKLE_OBJECTS ? VEC_PUSH(&joblib->stack, value) : -E2BIG;
}

/* The reader has already held the opcode to the depth of the stack. */
static int apply_opcode(struct joblib *joblib, struct pickle_reader *reader, struct pickle_op *op)
{
    joblib->stack.count -= op->pops;
    struct joblib_value *top = VEC_LAST(&joblib->stack), *popped = top + 1;
    switch (op->kind) {
    case PICKLE_IGNORED:
    case PICKLE_MARK:
    case PICKLE_POP:
    case PICKLE_APPEND:
        return 0;
    case PICKLE_DUP:
        return push(joblib, *top);
    case PICKLE_PUT:
        return memoize(joblib, top, (uint64_t)op->number + 1);
    case PICKLE_SETITEM:
        set_items(top, popped, op->pops);
        return 0;
    case PICKLE_BUILD:
        if (top->meaning == TYPE && popped->meaning == TYPE_STATE)
            build_type(joblib, top, *popped);
        return top->meaning == WRAPPER ? skip_array(reader, *popped, op) : 0;
    default:
        return push(joblib, value_made(joblib, op, popped));
    }
}

int joblib_next(struct joblib *joblib, struct pickle_reader *reader, struct pickle_op *op)
{
    /* One value stays at the bottom of the stack, so there is always a top. */
    TRY(joblib->stack.count ? 0 : push(joblib, (struct joblib_value){0}));
    int more = pickle_next(reader, op);
    TRY(more > 0 ? apply_opcode(joblib, reader, op) : 0);
    return more;
}

int joblib_skip(struct pickle_reader *reader)
{
    CLEANUP(joblib_free) struct joblib joblib = {0};
    struct pickle_op op;
    int more;
    while ((more = joblib_next(&joblib, reader, &op)) > 0) {
    }
    return more;
}

void joblib_free(struct joblib *joblib)
{
    VEC_FREE(&joblib->stack);
    VEC_FREE(&joblib->memo);
}
