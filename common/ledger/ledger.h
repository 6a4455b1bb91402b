/* The ledger on disk: a chain of numbered segments, each written once and kept twice.
 *
 * A file FIRST-LAST holds those segments end to end, under the same name in STORE/ledger/ and
 * STORE/mirror/. Making ledger/N-N with O_EXCL is what commits segment N, so of two writers who
 * both believe that they hold the lease only one succeeds. */
#pragma once

#include "ledger/lease.h"
#include "ledger/ledger_files.h"

/* Visits the segments from number `first` on, in order, in the store whose top is `root`. What
 * `segment` points to lasts only for the call. */
int ledger_read(int root, uint64_t first,
                int (*visit)(const struct segment *segment, void *context), void *context);
#define LEDGER_UNMIRRORED 1
/* -ESTALE if that number is taken. `id` is set on success, which LEDGER_UNMIRRORED is too. `lease`
 * may be NULL. */
int ledger_append(const struct store *store, const struct lease *lease, uint64_t number,
                  struct hash previous, const struct buf *records, struct hash *id);
/* Adds a segment that was read from another store's ledger. */
int ledger_import(const struct store *store, const struct segment *segment);
