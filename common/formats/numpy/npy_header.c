#include "formats/numpy/npy_header.h"

#include "formats/parsing/limits.h"

/* The header of any array but a long record. The keys come sorted, so the shape is last. */
#define HEADER_KEPT 512

static uint64_t read_digits(const char **text)
{
    uint64_t value = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        value = MIN(value, UINT64_MAX / 16) * 10 + (uint64_t)(**text - '0');
    return value;
}

enum dtype npy_dtype(const char *description, uint64_t *element_size)
{
    static const struct {
        char kind;
        uint8_t dtype;
    } numbers[] = {
        {'b', DTYPE_BOOL}, {'u', DTYPE_U8},  {'u', DTYPE_U16}, {'u', DTYPE_U32},  {'u', DTYPE_U64},
        {'i', DTYPE_I8},   {'i', DTYPE_I16}, {'i', DTYPE_I32}, {'i', DTYPE_I64},  {'f', DTYPE_F16},
        {'f', DTYPE_F32},  {'f', DTYPE_F64}, {'c', DTYPE_C64}, {'c', DTYPE_C128},
    };
    bool big_endian = description[0] == '>';
    description += strspn(description, "<>|=");
    char kind = *description;
    description += kind != '\0';
    uint64_t size = read_digits(&description);
    *element_size = kind == 'O' || size >> 32 ? 0 : kind == 'U' ? 4 * size : size;
    for (size_t i = 0; i < COUNT_OF(numbers) && !big_endian; i++)
        if (numbers[i].kind == kind && dtype_size(numbers[i].dtype) == size)
            return numbers[i].dtype;
    return DTYPE_OPAQUE;
}

static const char *value_of(const char *dict, const char *key)
{
    const char *found = strstr(dict, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), ": ") : "";
}

static int read_shape(const char *text, struct tensor *tensor)
{
    if (*text++ != '(')
        return -EBADMSG;
    while (*text != ')') {
        if (*text < '0' || *text > '9' || tensor->rank == TENSOR_RANK_MAX)
            return -EBADMSG;
        tensor->shape[tensor->rank++] = read_digits(&text);
        text += strspn(text, "L, ");
    }
    return 0;
}

static int parse_header(const char *dict, uint64_t data, struct npy_header *header)
{
    struct tensor *tensor = &header->tensor;
    const char *description = value_of(dict, "'descr'");
    uint64_t element_size = 0;
    if (description[0] == '\'')
        tensor->dtype = npy_dtype(description + 1, &element_size);
    header->pickled = str_starts(description, "'|O");
    header->sized = element_size != 0;
    TRY(read_shape(value_of(dict, "'shape'"), tensor));
    TRY(tensor_place(tensor, data, str_starts(value_of(dict, "'fortran_order'"), "True")));
    if (tensor->dtype == DTYPE_OPAQUE &&
        __builtin_mul_overflow(tensor->storage_length, element_size, &tensor->storage_length))
        return -EBADMSG;
    return tensor->storage_length >= LIMIT_FILE_BYTES ? -EBADMSG : 0;
}

int npy_read_header(struct span file, struct npy_header *header)
{
    uint8_t start[12];
    char dict[HEADER_KEPT + 1] = {0};
    *header = (struct npy_header){0};
    TRY(span_read(file, file.start, start, sizeof start));
    if (memcmp(start, NPY_SIGNATURE, strlen(NPY_SIGNATURE)) != 0 || start[6] < 1 || start[6] > 3)
        return -EBADMSG;
    size_t width = start[6] == 1 ? 2 : 4;
    uint64_t length = load_le(start + 8, width), at = file.start + 8 + width;
    if (length > LIMIT_NPY_HEADER_BYTES)
        return -E2BIG;
    TRY(span_read(file, at, dict, MIN(length, HEADER_KEPT)));
    return parse_header(dict, at + length, header);
}
