/* Whether LD_PRELOAD can get the shim into a program, judged from its file. Nothing is run. */
#pragma once

#include <stdbool.h>

/* Why a preload cannot reach this command, as a clause, or NULL if it can. `*found` is whether
 * there is such a program. A script is judged by its interpreter. */
const char *shim_obstacle(const char *command, bool *found);
