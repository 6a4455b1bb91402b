/* What format_check() finds out about a file. This header has types only. */
#pragma once

#include <stdbool.h>

enum verdict {
    VERDICT_UNKNOWN,    /* nothing is proven: the file passes */
    VERDICT_COMPLETE,   /* its structure is whole */
    VERDICT_INCOMPLETE, /* proven to be cut short, or to lack a part that it names */
};

/* The last part of a format, where some writers leave it out or its absence proves no cut. A file
 * without it is a failed save only where it would replace one that has it. */
enum last_part { LAST_PART_NONE, LAST_PART_PRESENT, LAST_PART_MISSING };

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
    enum last_part last_part;
    const char *compression; /* "gzip", "xz", ...; or NULL. format_check() gives such a file no
                                verdict: see compressed/decoded_check.h. Static. */
};
