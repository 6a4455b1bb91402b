/* A version's origin, from its writer's log. */
#pragma once

#include "fold/logs.h"

/* Stages it unless the ledger has it. `*origin` belongs to the history. */
int origin_of(struct history *history, const struct log *log, const struct origin **origin);
