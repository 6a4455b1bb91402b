/* A program that resumes from a checkpoint that has gone bad is told so, whoever was told before.
 * Only the ledger knows, so the shim asks the command. For use inside a guard. */
#pragma once

#include "store/place.h"

/* Before a protected file that has a store is opened to read. */
void bad_reads_warn(const struct place *place);
