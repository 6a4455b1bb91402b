/* A reference is the tuple ("storage", class, key, ...) before a BINPERSID. Any of the three may
 * come from the memo, so the few values that could be one of them are remembered. */
#include "formats/torch/storages.h"

#define MEMO_KEYS_MAX 4096
#define MEMO_MAX (MEMO_KEYS_MAX + 256)

struct atom {
    uint64_t value; /* the key, or the element size */
    uint32_t slot;
    enum { ATOM_OTHER, ATOM_TAG, ATOM_CLASS, ATOM_KEY } kind;
};

struct scan {
    VEC(struct atom) memo; /* by ascending slot */
    uint64_t next_slot;
    bool memo_is_reused; /* no pickler does so; from then on the memo is not trusted */
    struct atom top;
    struct atom fields[5]; /* the values since the tag */
    size_t field_count;
};

uint64_t torch_key(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    return hash & ~(uint64_t)0xff;
}

int torch_storage_dtype(const char *class_name, enum dtype *dtype)
{
    static const struct {
        char prefix[14];
        uint8_t dtype;
    } classes[] = {
        {"Float", DTYPE_F32},        {"BFloat16", DTYPE_BF16},
        {"Half", DTYPE_F16},         {"Double", DTYPE_F64},
        {"Long", DTYPE_I64},         {"Int", DTYPE_I32},
        {"Short", DTYPE_I16},        {"Char", DTYPE_I8},
        {"Byte", DTYPE_U8},          {"Bool", DTYPE_BOOL},
        {"Untyped", DTYPE_U8},       {"_Untyped", DTYPE_U8},
        {"ComplexFloat", DTYPE_C64}, {"ComplexDouble", DTYPE_C128},
        {"QInt8", DTYPE_I8},         {"QUInt8", DTYPE_U8},
        {"QInt32", DTYPE_I32},       {"QUInt4x2", DTYPE_OPAQUE},
        {"QUInt2x4", DTYPE_OPAQUE},
    };
    if (!str_ends(class_name, "Storage"))
        return -EBADMSG;
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (str_starts(class_name, classes[i].prefix) &&
            str_equal(class_name + strlen(classes[i].prefix), "Storage")) {
            *dtype = classes[i].dtype;
            return 0;
        }
    }
    return -EBADMSG;
}

static struct atom atom_of_text(const struct pickle_op *op)
{
    const char *newline = op->kind == PICKLE_GLOBAL ? strchr(op->text, '\n') : NULL;
    enum dtype dtype;
    if (torch_storage_dtype(newline ? newline + 1 : op->text, &dtype) == 0)
        return (struct atom){.kind = ATOM_CLASS, .value = dtype_size(dtype)};
    if (str_equal(op->text, "storage"))
        return (struct atom){.kind = ATOM_TAG};
    if (op->length && strspn(op->text, "0123456789") == op->length)
        return (struct atom){.kind = ATOM_KEY, .value = torch_key(op->text)};
    return (struct atom){0};
}

static int compare_slots(const void *slot, const void *atom)
{
    return ORDER(*(const int64_t *)slot, ((const struct atom *)atom)->slot);
}

static struct atom memo_get(const struct scan *scan, int64_t slot)
{
    const struct atom *found = VEC_SEARCH(&scan->memo, &slot, compare_slots);
    return found && !scan->memo_is_reused ? *found : (struct atom){0};
}

static int memo_put(struct scan *scan, uint64_t slot)
{
    scan->memo_is_reused |= slot < scan->next_slot || slot > UINT32_MAX;
    scan->next_slot = slot + 1;
    /* A key inside a reference is about to be visited, so a later use of it adds nothing. */
    bool is_key = scan->top.kind == ATOM_KEY;
    if (scan->top.kind == ATOM_OTHER || (is_key && scan->field_count == 3) ||
        scan->memo.count >= (is_key ? MEMO_KEYS_MAX : MEMO_MAX))
        return 0;
    scan->top.slot = (uint32_t)slot;
    return VEC_PUSH(&scan->memo, scan->top);
}

static void push_atom(struct scan *scan, struct atom atom)
{
    scan->top = atom;
    if (atom.kind == ATOM_TAG)
        scan->field_count = 0;
    else if (!scan->field_count || scan->field_count == COUNT_OF(scan->fields))
        return;
    scan->fields[scan->field_count++] = atom;
}

static int scan_opcode(struct scan *scan, const struct pickle_op *op, torch_storage_visitor *visit,
                       void *context)
{
    const struct atom *class = &scan->fields[1], *key = &scan->fields[2];
    if (op->kind == PICKLE_PUT)
        return memo_put(scan, (uint64_t)op->number);
    if (op->kind == PICKLE_GET) {
        push_atom(scan, memo_get(scan, op->number));
    } else if (pickle_is_text(op) || op->kind == PICKLE_GLOBAL) {
        push_atom(scan, atom_of_text(op));
    } else if (op->kind == PICKLE_STACK_GLOBAL) {
        if (scan->field_count == 3)
            scan->fields[--scan->field_count - 1] = scan->top;
    } else if (op->kind == PICKLE_PERSISTENT) {
        bool whole = scan->field_count == COUNT_OF(scan->fields) && key->kind == ATOM_KEY;
        scan->field_count = 0;
        scan->top = (struct atom){0};
        if (whole)
            return visit(context, key->value, class->kind == ATOM_CLASS ? class->value : 0);
    } else if (op->kind != PICKLE_IGNORED) {
        /* A tuple that starts with another tag, such as "module", must not pass for this one. */
        if (op->kind == PICKLE_MARK && class->kind != ATOM_CLASS)
            scan->field_count = 0;
        push_atom(scan, (struct atom){0});
    }
    return 0;
}

int torch_storage_scan(struct pickle_reader *reader, torch_storage_visitor *visit, void *context)
{
    struct scan scan = {0};
    struct pickle_op op;
    int result;
    while ((result = pickle_next(reader, &op)) > 0 &&
           (result = scan_opcode(&scan, &op, visit, context)) == 0) {
    }
    VEC_FREE(&scan.memo);
    return result;
}

int placed_storages_add(placed_storages *storages, uint64_t key, struct span elements)
{
    struct placed_storage storage = {key, elements.start, elements.end - elements.start};
    return storages->count < LIMIT_TENSORS ? VEC_PUSH(storages, storage) : -E2BIG;
}

static int compare_placed(const void *a, const void *b)
{
    const struct placed_storage *left = a, *right = b;
    return ORDER(left->key, right->key);
}

void placed_storages_sort(placed_storages *storages)
{
    VEC_SORT(storages, compare_placed);
}

const struct placed_storage *placed_storages_find(const placed_storages *storages, uint64_t key)
{
    return VEC_SEARCH(storages, &(struct placed_storage){.key = key}, compare_placed);
}
