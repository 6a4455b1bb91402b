#include "formats/hdf5/arrays.h"

#include "formats/hdf5/chunks.h"
#include "formats/numpy/npy_header.h"

#include <stdio.h>

enum { CLASS_INTEGER = 0, CLASS_FLOAT = 1, CLASS_OPAQUE = 5, CLASS_COMPOUND = 6, CLASS_ENUM = 8 };
enum { LAYOUT_COMPACT, LAYOUT_CONTIGUOUS, LAYOUT_CHUNKED };

#define TYPE_BIG_ENDIAN 0x01
#define TYPE_SIGNED 0x08
#define SPACE_HAS_LIMITS 0x01
#define SPACE_NULL 2

struct element_type {
    enum dtype dtype;
    uint64_t size;
    bool is_raw; /* HDF5 itself calls it opaque */
};

static enum dtype dtype_of_kind(char kind, uint64_t size)
{
    char description[24];
    snprintf(description, sizeof description, "%c%u", kind, (unsigned)size);
    return npy_dtype(description, &size);
}

/* h5py spells a bool as an enumeration of two, and a complex number as a record of "r" and "i". */
static struct element_type read_type(struct cursor *cursor)
{
    unsigned class = cursor_byte(cursor) & 15, bits = (unsigned)cursor_le(cursor, 3);
    struct element_type type = {DTYPE_OPAQUE, cursor_le(cursor, 4), class == CLASS_OPAQUE};
    if (class == CLASS_INTEGER && !(bits & TYPE_BIG_ENDIAN)) {
        type.dtype = dtype_of_kind(bits & TYPE_SIGNED ? 'i' : 'u', type.size);
    } else if (class == CLASS_FLOAT && !(bits & TYPE_BIG_ENDIAN)) {
        cursor_skip(cursor, 5);
        bool wide_exponent = cursor_byte(cursor) == 8;
        type.dtype = type.size == 2 && wide_exponent ? DTYPE_BF16 : dtype_of_kind('f', type.size);
    } else if (class == CLASS_ENUM && bits == 2 && type.size == 1) {
        type.dtype = DTYPE_BOOL;
    } else if (class == CLASS_COMPOUND && bits == 2 && cursor_le(cursor, 2) == 'r') {
        type.dtype = dtype_of_kind('c', type.size);
    }
    return cursor->error ? (struct element_type){0} : type;
}

/* `limits` is the shape to which it may grow. */
static int read_shape(const struct hdf5_space *space, struct cursor *cursor, struct tensor *tensor,
                      uint64_t *limits)
{
    unsigned version = cursor_byte(cursor), rank = cursor_byte(cursor), flags = cursor_byte(cursor);
    bool is_null = cursor_byte(cursor) == SPACE_NULL;
    cursor_skip(cursor, version == 1 ? 4 : 0);
    if (rank > TENSOR_RANK_MAX || is_null)
        return cursor_fail(cursor, -EBADMSG);
    tensor->rank = rank;
    for (unsigned axis = 0; axis < rank; axis++)
        tensor->shape[axis] = hdf5_length(space, cursor);
    for (unsigned axis = 0; axis < rank; axis++)
        limits[axis] = flags & SPACE_HAS_LIMITS ? hdf5_length(space, cursor) : tensor->shape[axis];
    return cursor->error;
}

static void place_in(struct tensor *tensor, uint64_t offset, uint64_t length)
{
    tensor->storage_offset = offset;
    tensor->storage_length = length;
}

static struct span take_field(struct cursor *cursor, uint64_t length, bool padded)
{
    uint64_t start = cursor->at;
    cursor_skip(cursor, padded ? (length + 7) / 8 * 8 : length);
    return (struct span){cursor->source, start, cursor->at};
}

int hdf5_attribute_read(const struct hdf5_space *space, struct span body,
                        struct hdf5_attribute *attribute)
{
    struct cursor cursor;
    uint64_t limits[TENSOR_RANK_MAX];
    *attribute = (struct hdf5_attribute){0};
    cursor_open(&cursor, body);
    unsigned version = cursor_byte(&cursor), shared_parts = cursor_byte(&cursor);
    uint64_t name_size = cursor_le(&cursor, 2), type_size = cursor_le(&cursor, 2);
    uint64_t shape_size = cursor_le(&cursor, 2);
    cursor_skip(&cursor, version >= 3);
    cursor_text(&cursor, version == 1 ? (name_size + 7) / 8 * 8 : name_size, attribute->name,
                sizeof attribute->name);
    struct span type = take_field(&cursor, type_size, version == 1);
    struct span shape = take_field(&cursor, shape_size, version == 1);
    TRY(cursor_fail(&cursor, shared_parts ? -EBADMSG : 0));
    cursor_open(&cursor, type);
    attribute->tensor.dtype = read_type(&cursor).dtype;
    cursor_open(&cursor, shape);
    TRY(read_shape(space, &cursor, &attribute->tensor, limits));
    TRY(tensor_place(&attribute->tensor, 0, false));
    place_in(&attribute->tensor, shape.end, body.end - shape.end);
    return 0;
}

/* Keras stores bfloat16, and nothing else, as raw pairs of bytes with an attribute "dtype". */
static bool notes_its_dtype(const struct hdf5_space *space, const hdf5_messages *messages)
{
    struct hdf5_attribute attribute;
    VEC_EACH (message, messages)
        if (message->type == HDF5_ATTRIBUTE &&
            hdf5_attribute_read(space, message->body, &attribute) == 0 &&
            str_equal(attribute.name, "dtype"))
            return true;
    return false;
}

/* Layouts before version 3 are from before 2005, and are not read. */
static int read_layout(struct hdf5_space *space, const hdf5_messages *messages,
                       const uint64_t *limits, struct tensor *tensor)
{
    struct cursor cursor;
    if (!hdf5_message_open(messages, HDF5_LAYOUT, &cursor))
        return -EBADMSG;
    unsigned version = cursor_byte(&cursor), class = cursor_byte(&cursor);
    if (version < 3)
        return cursor.error;
    if (class == LAYOUT_CHUNKED && tensor->dtype != DTYPE_OPAQUE)
        return hdf5_chunks_map(&(struct hdf5_chunked){space, messages, tensor, limits}, version,
                               &cursor, &tensor->map);
    if (class == LAYOUT_COMPACT) {
        struct span data = take_field(&cursor, cursor_le(&cursor, 2), false);
        place_in(tensor, data.start, data.end - data.start);
    } else if (class == LAYOUT_CONTIGUOUS) {
        uint64_t address = hdf5_address(space, &cursor), length = hdf5_length(space, &cursor);
        if (!cursor.error && address < LIMIT_FILE_BYTES)
            place_in(tensor, space->span.start + address, length);
    }
    return cursor.error;
}

int hdf5_dataset_read(struct hdf5_space *space, const hdf5_messages *messages,
                      struct tensor *tensor)
{
    struct cursor cursor;
    uint64_t limits[TENSOR_RANK_MAX];
    *tensor = (struct tensor){0};
    if (!hdf5_message_open(messages, HDF5_DATATYPE, &cursor))
        return -EBADMSG;
    struct element_type type = read_type(&cursor);
    if (cursor.error && !error_is_finding(cursor.error))
        return cursor.error;
    bool is_bfloat = type.is_raw && type.size == 2 && notes_its_dtype(space, messages);
    tensor->dtype = is_bfloat ? DTYPE_BF16 : type.dtype;
    if (!hdf5_message_open(messages, HDF5_DATASPACE, &cursor))
        return -EBADMSG;
    TRY(read_shape(space, &cursor, tensor, limits));
    TRY(tensor_place(tensor, 0, false));
    place_in(tensor, 0, 0);
    int result = read_layout(space, messages, limits, tensor);
    if (result < 0)
        free(TAKE(tensor->map, NULL));
    return hdf5_go_on_after(result);
}
