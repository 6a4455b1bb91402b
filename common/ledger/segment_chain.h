/* The ledger on disk: a chain of numbered segments, each written once and kept twice.
 *
 * A file FIRST-LAST holds those segments end to end, under the same name in STORE/ledger/ and
 * STORE/mirror/. Making ledger/N-N with O_EXCL is what commits segment N, so of two writers who
 * both believe that they hold the lease only one succeeds. Runs of 16, 256 and 4096 are bundled. */
#pragma once

#include "store/store.h"

#define FOLDER_LEDGER "ledger"
#define FOLDER_MIRROR "mirror"

struct segment {
    uint64_t number;
    struct hash id;  /* the hash of its records, the first of which names the segment before */
    const char *raw; /* all of it, as stored; NULL if both copies are lost */
    size_t raw_length;
    const char *records;
    size_t length;
};

/* Visits the segments from number `first` on, in order, in the store whose top is `root`. What
 * `segment` points to lasts only for the call. */
int ledger_read(int root, uint64_t first,
                int (*visit)(const struct segment *segment, void *context), void *context);
/* -ESTALE if that number is taken. `id` is set on success. */
int ledger_append(const struct store *store, uint64_t number, struct hash previous,
                  const struct buf *records, struct hash *id);
/* Adds a segment that was read from another store's ledger. */
int ledger_import(const struct store *store, const struct segment *segment);

/* These need the ledger's lease. Bundles what can be, and finishes what a kill interrupted. */
int ledger_tidy(const struct store *store, uint64_t count);
/* Lists the files that are damaged or missing; with `repair`, writes them anew where it can. */
int ledger_audit(const struct store *store, bool repair, strings *damaged);
