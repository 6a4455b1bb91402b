/* Picks the parser for a file, and turns its finding into a verdict. */
#include "formats/parsing/parser.h"

#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

/* Those without a family need a closer look; here they only tell a stub. */
static const struct signature {
    const char *bytes;
    size_t length;
    enum family family;
    const char *format;
} signatures[] = {
    {SIGNATURE("\x93NUMPY"), FAMILY_NPY, "npy"},
    {SIGNATURE("\x89HDF\r\n\x1a\n"), FAMILY_HDF5, "hdf5"},
    {SIGNATURE("GGUF\3\0\0\0"), FAMILY_GGUF, "gguf"},
    {SIGNATURE("GGUF\2\0\0\0"), FAMILY_GGUF, "gguf"},
    {SIGNATURE("\x12\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), FAMILY_MXNET, "mxnet"},
    {SIGNATURE("PK\3\4"), FAMILY_NONE, NULL},
    {SIGNATURE("\x80\2"), FAMILY_NONE, NULL},
    {SIGNATURE("sys_info\0"), FAMILY_NONE, NULL},
};

static const struct recogniser {
    enum family family;
    const char *(*recognise)(const struct head *head);
} recognisers[] = {
    {FAMILY_SAFETENSORS, safetensors_recognise},
    {FAMILY_ARCHIVE, archive_recognise},
    {FAMILY_TORCH_LEGACY, torch_legacy_recognise},
    {FAMILY_TORCH_TAR, torch_tar_recognise},
    {FAMILY_PICKLE, pickle_recognise},
};

static int read_head(const struct source *source, struct head *head)
{
    *head = (struct head){.file = span_of(source), .length = MIN(source->size, sizeof head->bytes)};
    return span_read(head->file, 0, head->bytes, head->length);
}

static enum family identify(const struct head *head, const char **format)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        const struct signature *known = &signatures[i];
        if (known->format && head->length >= known->length &&
            memcmp(head->bytes, known->bytes, known->length) == 0) {
            *format = known->format;
            return known->family;
        }
    }
    for (size_t i = 0; i < COUNT_OF(recognisers); i++)
        if ((*format = recognisers[i].recognise(head)))
            return recognisers[i].family;
    return FAMILY_NONE;
}

static bool is_stub(const struct head *head)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (head->length < signatures[i].length &&
            memcmp(head->bytes, signatures[i].bytes, head->length) == 0)
            return true;
    return safetensors_is_stub(head);
}

const char *format_recognise(const struct source *source)
{
    struct head head;
    const char *format = NULL;
    if (read_head(source, &head) == 0)
        identify(&head, &format);
    /* A zip of anything else is no checkpoint, though its end can be checked. */
    return format && str_equal(format, "zip") ? NULL : format;
}

/* The first piece that split(1) or a download makes of a file is cut short on purpose. */
static bool names_a_piece(const char *name)
{
    const char *dot = name ? strrchr(name, '.') : NULL;
    if (!dot || strchr(dot, '/'))
        return false;
    const char *suffix = dot + 1;
    return str_starts(suffix, "part") || str_starts(suffix, "chunk") || str_ends(suffix, "aa") ||
           str_equal(suffix, "00") || str_equal(suffix, "000") || str_equal(suffix, "001");
}

static int check_family(enum family family, struct span file, const char *name, struct check *check)
{
    switch (family) {
    case FAMILY_ARCHIVE:
        return archive_check(file, name, check);
    case FAMILY_TORCH_LEGACY:
        return torch_legacy_check(file, check);
    case FAMILY_TORCH_TAR:
        return torch_tar_check(file, check);
    case FAMILY_SAFETENSORS:
        check->presized = true;
        return safetensors_walk(file, NULL);
    case FAMILY_NPY:
        return npy_check(file, check);
    case FAMILY_HDF5:
        return hdf5_check(file, check);
    case FAMILY_GGUF:
        return gguf_walk(file, NULL);
    case FAMILY_MXNET:
        return mxnet_walk(file, NULL);
    case FAMILY_PICKLE:
        return pickle_check(file, check);
    default:
        return -EBADMSG;
    }
}

int family_check(const struct source *source, const char *name, enum family *family,
                 struct check *check)
{
    struct head head;
    *check = (struct check){0};
    TRY(read_head(source, &head));
    *family = identify(&head, &check->format);
    if (*family == FAMILY_NONE && pickle_is_unmarked(&head))
        *family = FAMILY_PICKLE;

    int result = check_family(*family, head.file, name, check);
    if (result == -ENODATA && names_a_piece(name))
        result = doubtful(check);
    if (result == 0) {
        check->verdict = VERDICT_COMPLETE;
    } else if (result == -ENODATA) {
        check->verdict = VERDICT_INCOMPLETE;
        if (!check->reason)
            check->reason = "it ends before the data that it announces";
    } else {
        check->reason = NULL;
        check->left_open = false;
        check->doubtful |= is_stub(&head);
    }
    if (!check->format)
        *family = FAMILY_NONE;
    return is_finding(result) ? 0 : result;
}

struct check format_check(const struct source *source, const char *name)
{
    enum family family;
    struct check check;
    if (family_check(source, name, &family, &check) < 0)
        return (struct check){.format = check.format, .presized = check.presized};
    return check;
}
