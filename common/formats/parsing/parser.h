/* What each format's file gives to format.c and contents.c. Errors are those of cursor.h.
 *
 * X_recognise() names the format from the first bytes. X_check() returns 0 if the structure is
 * whole; it may refine check->format and give a reason. X_list() adds to a listing. Formats simple
 * enough to do both in one pass have an X_walk(), whose listing is NULL in a check. */
#pragma once

#include "formats/format.h"
#include "formats/parsing/cursor.h"
#include "formats/parsing/limits.h"

/* The first bytes of a file, followed by zeros. */
struct head {
    struct span file;
    size_t length;
    uint8_t bytes[96];
};

struct listing {
    struct contents *contents;
    uint64_t file_size;
    size_t name_bytes;
};

/* Both copy `name`; a tensor with none is called "tensor". A storage that is not all in the file is
 * recorded as absent. */
int listing_add_tensor(struct listing *listing, const char *name, const struct tensor *tensor);
int listing_add_scalar(struct listing *listing, const char *name, double value);
/* Names a tensor that was added before its name was known. */
int listing_rename(struct listing *listing, size_t index, const char *name);

/* Lays the tensor out densely at `offset`: sets the strides and the storage from its shape. */
int tensor_place(struct tensor *tensor, uint64_t offset, bool column_major);

static inline int incomplete(struct check *check, const char *reason)
{
    check->reason = reason;
    return -ENODATA;
}

static inline int doubtful(struct check *check)
{
    check->doubtful = true;
    return -EBADMSG;
}

/* Whether an error is about the file's bytes, not about reading them. */
static inline bool is_finding(int error)
{
    return error == -ENODATA || error == -EBADMSG || error == -E2BIG;
}

enum family {
    FAMILY_ARCHIVE,
    FAMILY_TORCH_LEGACY,
    FAMILY_TORCH_TAR,
    FAMILY_SAFETENSORS,
    FAMILY_NPY,
    FAMILY_HDF5,
    FAMILY_GGUF,
    FAMILY_MXNET,
    FAMILY_PICKLE,
    FAMILY_NONE,
};

/* format_check(), which also says whose parser it used, and whether it could read the file. */
int family_check(const struct source *source, const char *name, enum family *family,
                 struct check *check);

const char *archive_recognise(const struct head *head);
int archive_check(struct span file, const char *name, struct check *check);
int archive_list(struct span file, struct listing *listing);

const char *torch_legacy_recognise(const struct head *head);
int torch_legacy_check(struct span file, struct check *check);
int torch_legacy_list(struct span file, struct listing *listing);

const char *torch_tar_recognise(const struct head *head);
int torch_tar_check(struct span file, struct check *check);

const char *safetensors_recognise(const struct head *head);
/* Whether a file too short to recognise could be the start of one. */
bool safetensors_is_stub(const struct head *head);
int safetensors_walk(struct span file, struct listing *listing);

int npy_check(struct span file, struct check *check);
int npy_list(struct span file, const char *name, struct listing *listing); /* name may be "" */

int hdf5_check(struct span file, struct check *check);
int gguf_walk(struct span file, struct listing *listing);
int mxnet_walk(struct span file, struct listing *listing);

const char *pickle_recognise(const struct head *head);
/* Pickles of protocols 0 and 1 have no signature. Whether this could be one. */
bool pickle_is_unmarked(const struct head *head);
int pickle_check(struct span file, struct check *check);
int pickle_list(struct span file, struct listing *listing);

int json_list(struct span file, struct listing *listing);
