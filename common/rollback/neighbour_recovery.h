/* Recovery of a group that is spread over neighbouring directories. A group goes back whole, so its
 * members next door do not wait for their first reader. */
#pragma once

#include "ledger/history.h"

/* Recovers each other directory that holds members of a group of this version. */
int neighbour_recovery_run(struct history *history, uint32_t version);
