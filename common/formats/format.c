#include "formats/format.h"

#include "formats/boosting/catboost.h"
#include "formats/boosting/lightgbm.h"
#include "formats/boosting/xgboost.h"
#include "formats/compressed/compression.h"
#include "formats/darknet.h"
#include "formats/gguf.h"
#include "formats/hdf5.h"
#include "formats/hdf5/hdf5_listing.h"
#include "formats/json/json_listing.h"
#include "formats/keras_marks.h"
#include "formats/msgpack_check.h"
#include "formats/msgpack_listing.h"
#include "formats/mxnet.h"
#include "formats/numpy/npy.h"
#include "formats/onnx.h"
#include "formats/pickle/pickle.h"
#include "formats/safetensors.h"
#include "formats/simulation/gromacs.h"
#include "formats/simulation/lammps.h"
#include "formats/tar.h"
#include "formats/torch/legacy.h"
#include "formats/torch/tar.h"
#include "formats/yaml_listing.h"
#include "formats/zip/archive.h"

#define OPENMM_SIGNATURE "OpenMM Binary Checkpoint\n\0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The formats, in the order in which they are tried. A file has a format if it starts with the
 * signature, unless the row has a function to recognise it, which then also gives the name.
 * Either way, a file that ends within a signature is doubtful. The last two rows stay last:
 * one is the fallback for unmarked pickles, and the other reads beyond the head. */
#define FORMATS(ROW)                                                                  \
    /* name, signature, recognise, check, list */                                     \
    ROW("npy", NPY_SIGNATURE, NULL, npy_check, npy_list)                              \
    ROW("hdf5", HDF5_SIGNATURE, NULL, hdf5_check, hdf5_list)                          \
    ROW("gguf", GGUF_SIGNATURE_V3, NULL, gguf_check, gguf_list)                       \
    ROW("gguf", GGUF_SIGNATURE_V2, NULL, gguf_check, gguf_list)                       \
    ROW("mxnet", MXNET_SIGNATURE, NULL, mxnet_check, mxnet_list)                      \
    ROW("xgboost-ubjson", XGBOOST_UBJSON_SIGNATURE, NULL, xgboost_ubjson_check, NULL) \
    ROW("xgboost-json", XGBOOST_JSON_SIGNATURE, NULL, xgboost_json_check, NULL)       \
    ROW("lightgbm", LIGHTGBM_SIGNATURE, NULL, lightgbm_check, NULL)                   \
    ROW(NULL, CATBOOST_SIGNATURE, catboost_recognise, catboost_check, NULL)           \
    ROW("gromacs", GROMACS_SIGNATURE, NULL, gromacs_check, gromacs_list)              \
    ROW("lammps", LAMMPS_SIGNATURE, NULL, lammps_check, lammps_list)                  \
    ROW("openmm", OPENMM_SIGNATURE, NULL, NULL, NULL)                                 \
    ROW(NULL, "", safetensors_recognise, safetensors_check, safetensors_list)         \
    ROW(NULL, ZIP_MEMBER_SIGNATURE, archive_recognise, archive_check, archive_list)   \
    ROW(NULL, "", torch_legacy_recognise, torch_legacy_check, torch_legacy_list)      \
    ROW(NULL, TORCH_TAR_SIGNATURE, torch_tar_recognise, torch_tar_check, NULL)        \
    ROW(NULL, "", tar_recognise, tar_check, NULL)                                     \
    ROW(NULL, "", compression_recognise, compression_check, NULL)                     \
    ROW(NULL, "", msgpack_recognise, msgpack_check, msgpack_list)                     \
    ROW(NULL, "", onnx_recognise, onnx_check, NULL)                                   \
    ROW(NULL, "", darknet_recognise, NULL, NULL)                                      \
    ROW(NULL, PICKLE_SIGNATURE, pickle_recognise, pickle_check, pickle_list)          \
    ROW(NULL, "", hdf5_recognise_user_block, hdf5_check, hdf5_list)

/* The last column is an array of its own, so that the linker leaves it out of the shim, together
 * with all the code that lists. */
#define CHECK_COLUMNS(name, signature, recognise, check, list) \
    {name, signature, sizeof(signature) - 1, recognise, check},
#define LIST_COLUMN(name, signature, recognise, check, list) list,

static const struct format {
    const char *name, *signature;
    size_t signature_length;
    const char *(*recognise)(const struct file_head *head);
    int (*check)(const struct file_head *head, struct check *check);
} formats[] = {FORMATS(CHECK_COLUMNS)};

static int (*const listers[])(struct span file, struct listing *listing) = {FORMATS(LIST_COLUMN)};

#define PICKLE_FORMAT (&formats[COUNT_OF(formats) - 2])

static int read_head(const struct source *source, const char *name, struct file_head *head)
{
    *head = (struct file_head){
        .file = span_of(source), .name = name, .length = MIN(source->size, sizeof head->bytes)};
    return span_read(head->file, 0, head->bytes, head->length);
}

/* Returns the file's row among the first `rows`, or NULL, and leaves `*name` NULL then. */
static const struct format *find_format(const struct file_head *head, size_t rows,
                                        const char **name)
{
    *name = NULL;
    for (const struct format *row = formats; row < formats + rows; row++) {
        if (row->recognise)
            *name = row->recognise(head);
        else if (head->length >= row->signature_length &&
                 memcmp(head->bytes, row->signature, row->signature_length) == 0)
            *name = row->name;
        if (*name)
            return row;
    }
    return NULL;
}

static bool ends_within_signature(const struct file_head *head)
{
    for (const struct format *row = formats; row < formats + COUNT_OF(formats); row++)
        if (head->length < row->signature_length &&
            memcmp(head->bytes, row->signature, head->length) == 0)
            return true;
    return safetensors_is_stub(head) || compression_is_stub(head);
}

/* An archive or a stream of anything else is no checkpoint, though its end can be checked. */
static bool is_mere_packaging(const struct file_head *head, const char *name)
{
    enum compression compression = compression_of(head->bytes);
    return str_equal(name, "tar") ||
           (compression && str_equal(name, compression_name(compression)));
}

const char *format_recognise(const struct source *source)
{
    struct file_head head;
    const char *name;
    if (read_head(source, NULL, &head) < 0 || !find_format(&head, COUNT_OF(formats), &name))
        return NULL;
    return str_equal(name, "zip") || is_mere_packaging(&head, name) ? NULL : name;
}

enum format_class format_class_of(const struct source *source)
{
    static const char *const containers[] = {
        "npy", "npz", "pickle", "zip", "hdf5", "msgpack", COMPRESSED_PICKLE,
    };
    struct file_head head;
    const char *name;
    if (read_head(source, NULL, &head) < 0 || !find_format(&head, COUNT_OF(formats) - 1, &name) ||
        is_mere_packaging(&head, name))
        return FORMAT_UNKNOWN;
    if (str_equal(name, "hdf5") && keras_marks_found(head.file))
        return FORMAT_MODEL;
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (str_equal(name, containers[i]))
            return FORMAT_CONTAINER;
    return FORMAT_MODEL;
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

/* Turns the parser's finding into a verdict. Fails only if the file could not be read. */
static int check_file(const struct source *source, const char *name, const struct format **format,
                      struct check *check)
{
    struct file_head head;
    *check = (struct check){0};
    TRY(read_head(source, name, &head));
    *format = find_format(&head, COUNT_OF(formats), &check->format);
    if (!*format && pickle_is_unmarked(&head))
        *format = PICKLE_FORMAT; /* whose check names the format if the file is one */

    int result = *format && (*format)->check ? (*format)->check(&head, check) : -EBADMSG;
    if (result == -ENODATA && names_a_piece(name))
        result = check_doubtful(check);
    if (result == 0) {
        check->verdict = VERDICT_COMPLETE;
    } else if (result == -ENODATA) {
        check->verdict = VERDICT_INCOMPLETE;
        if (!check->reason)
            check->reason = "it ends before the data that it announces";
    } else {
        check->reason = NULL;
        check->left_open = false;
        check->doubtful |= ends_within_signature(&head);
    }
    return error_is_finding(result) ? 0 : result;
}

struct check format_check(const struct source *source, const char *name)
{
    const struct format *format;
    struct check check;
    if (check_file(source, name, &format, &check) < 0)
        return (struct check){.format = check.format, .presized = check.presized};
    return check;
}

int format_list(const struct source *source, const char *name, struct listing *listing)
{
    struct contents *contents = listing->contents;
    const struct format *format;
    TRY(check_file(source, name, &format, &contents->check));
    if (!format || !contents->check.format) {
        struct span text = span_of(source);
        text.start += span_has(text, 0, BYTE_ORDER_MARK, 3) ? 3 : 0;
        int result = json_list(text, listing);
        contents->json_ends_early = result == -ENODATA;
        return result == -EBADMSG && !contents->scalars.count ? yaml_list(text, listing) : result;
    }
    size_t row = format - formats;
    return listers[row] ? listers[row](span_of(source), listing) : 0;
}
