/* How the run that saved a version was started. All but one fact come from its writer's log. git is
 * asked whether the working tree had changes, since the shim runs no git. */
#pragma once

#include "fold/logs.h"

/* Stages it unless the ledger has it. `*origin` belongs to the history. */
int run_origin_stage(struct history *history, const struct log *log, const struct origin **origin);
