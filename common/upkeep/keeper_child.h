/* The keeper's child, `ckptsafe keeper --upkeep`. At idle priority it does one upkeep by the
 * stored policy, and then a push if the settings or the config name a remote. The keeper closes its
 * stdin to hurry it. */
#pragma once

#include "store/store.h"

/* The child gave way to a command, and is to be started again. */
#define KEEPER_CHILD_TRY_LATER 75

/* Returns 0 or KEEPER_CHILD_TRY_LATER, for the exit status. It warns of what fails. */
int keeper_child_work(const struct store *store);
