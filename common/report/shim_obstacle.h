/* Getting the shim into a program. */
#pragma once

#include <stdbool.h>

/* LD_PRELOAD with the shim added to what is there; NULL, reported, if that cannot be. */
char *preload_value(void);

/* Why a preload cannot reach this command, as a clause, or NULL if it can. `*found` is whether
 * there is such a program. A script is judged by its interpreter. */
const char *preload_obstacle(const char *command, bool *found);
