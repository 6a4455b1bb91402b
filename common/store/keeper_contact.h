/* How the shim and the keeper find out about each other without reading the ledger. */
#pragma once

#include "store/store.h"

/* `ckptsafe run` names a file in this variable, and each writer appends its checkpoint directories
 * to it, each followed by a NUL. */
#define REPORT_VARIABLE "CKPTSAFE_REPORT"

/* One keeper serves each store, host and user. It holds a socket of an abstract name, which works
 * on any filesystem and vanishes with it. Returns the socket, or -EADDRINUSE. */
int keeper_claim(const struct store *store);
bool keeper_running(const struct store *store);

/* The keeper has no terminal, so it posts its warnings for the next save, or `status`, to show. */
void notices_post(const struct store *store, const char *text);
/* Calls `show` for each one after `*offset`, and moves that on. */
void notices_read(const struct store *store, uint64_t *offset,
                  void (*show)(const char *text, int64_t time, void *context), void *context);
uint64_t keeper_notices_end(const struct store *store);

/* Whether `ckptsafe recover` may have work: a writer that is not known to be alive has a log, or
 * live files await recovery. */
bool recovery_may_be_due(const struct store *store);
