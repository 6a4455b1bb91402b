/* What a checkpoint file is, whether it is whole, and what it holds. Nothing is ever executed.
 *
 * Input is untrusted. Past the limits in formats/limits.h a file is opaque bytes: a check
 * stops with VERDICT_UNKNOWN, and a listing is empty. */
#pragma once

#include "sys/containers/vec.h"
#include "sys/source.h"

enum verdict {
    VERDICT_UNKNOWN,    /* nothing is proven: the file passes */
    VERDICT_COMPLETE,   /* its structure is whole */
    VERDICT_INCOMPLETE, /* proven to be cut short, or to lack a part that it names */
};

struct check {
    const char *format; /* "torch-zip", "safetensors", ...; NULL if unknown. Static. */
    enum verdict verdict;
    const char *reason; /* why it is incomplete, as a clause. Static. */
    bool presized;      /* writers set this format's size first, so a killed one leaves a file
                           that looks complete */
    bool doubtful;      /* with VERDICT_UNKNOWN: it looks like a cut file, without proof. It is
                           empty, say, or holds just the first bytes of a signature. Count it as a
                           failed save only where it would replace a file of a known format. */
    bool left_open;     /* with VERDICT_INCOMPLETE: whole as last flushed, but for the flag that
                           says a writer has it open (HDF5) */
};

/* The format's name from the first bytes alone, or NULL. format_check() may find a closer one. */
const char *format_recognise(const struct source *source);

/* Runs inside the host program: under 512 KiB of memory and 16 KiB of stack for any real
 * checkpoint, and it reads structure only. `name` is the file's name, for the formats that only a
 * name tells apart; it may be NULL. A read error or a lack of memory gives VERDICT_UNKNOWN. */
struct check format_check(const struct source *source, const char *name);

enum dtype {
    DTYPE_OPAQUE, /* quantised blocks, objects, strings: bytes of no known element */
    DTYPE_BOOL,
    DTYPE_U8,
    DTYPE_I8,
    DTYPE_U16,
    DTYPE_I16,
    DTYPE_U32,
    DTYPE_I32,
    DTYPE_U64,
    DTYPE_I64,
    DTYPE_F8_E4M3,
    DTYPE_F8_E4M3_FNUZ,
    DTYPE_F8_E5M2,
    DTYPE_F8_E5M2_FNUZ,
    DTYPE_F16,
    DTYPE_BF16,
    DTYPE_F32,
    DTYPE_F64,
    DTYPE_C64,
    DTYPE_C128,
};

/* As torch spells it: "float32", "bfloat16". */
const char *dtype_name(enum dtype dtype);
/* Bytes per element; 1 for DTYPE_OPAQUE. */
size_t dtype_size(enum dtype dtype);

#define TENSOR_RANK_MAX 12

struct tensor {
    char *name; /* nested keys joined by dots */
    enum dtype dtype;
    unsigned rank;
    uint64_t shape[TENSOR_RANK_MAX];
    /* Where its storage lies in the file. Views share one. The length is 0 if the bytes are not
     * there as they are, as in a compressed member. */
    uint64_t storage_offset, storage_length;
    /* The view into that storage, in elements. */
    uint64_t first, stride[TENSOR_RANK_MAX];
    /* Pickle protocol 2 spells a numpy array's bytes as text. Then this much UTF-8 lies at
     * `storage_offset`, and `storage_length` is 0. */
    uint64_t text_length;
};

/* A number saved beside the tensors, such as the epoch or a loss. A tensor of rank 0 is also one,
 * unless it is kept for each parameter or layer. */
struct scalar {
    char *name;
    double value;
};

struct contents {
    struct check check;
    VEC(struct tensor) tensors;
    VEC(struct scalar) scalars;
    strings keys;         /* the first of a pickled dict that have more under them than one value */
    bool past_limits;     /* so it lists nothing */
    bool json_ends_early; /* it is empty, or an object that is never closed */
};

/* Lists what a file holds, in under 128 MiB. A JSON file has scalars only. Fails only on a read
 * error or a lack of memory. Free `contents` either way. */
int format_contents(const struct source *source, const char *name, struct contents *contents);
void contents_free(struct contents *contents);

struct health {
    uint64_t nan, inf;
};

/* Counts over the tensor's own elements. -ENOTSUP if its values cannot be read. */
int tensor_health(const struct source *source, const struct tensor *tensor, struct health *health);
