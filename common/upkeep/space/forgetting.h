/* Deletes a whole history, and leaves the live files. `why` is as in problem.h. */
#pragma once

#include "ledger/history.h"

/* Refuses while a job is saving there, or the live files await recovery. */
int forgetting_check(struct history *history, struct buf *why);
/* Checks again, under both leases. A kill leaves the whole history or none. */
int forgetting_do(struct history *history, struct buf *why);
/* Deletes what a killed one has left of the directory's store. */
void forgetting_finish(const char *dir);
