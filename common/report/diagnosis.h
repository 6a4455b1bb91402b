/* What `doctor` finds. It tries what the promises rest on in a scratch folder, which it removes,
 * and judges each by its result. Both functions append {"name", "holds", "detail"} to the array
 * `checks`, where "holds" is "yes", "weaker" or "no". */
#pragma once

#include "report/json_values.h"

/* `dir` is the directory at the absolute `path`, open. */
void diagnosis_check_directory(json_t *checks, const char *path, int dir);
/* `shim` and `mount` are the paths of those files, or NULL where they are missing. `command` is a
 * program that is to be protected, or NULL. */
void diagnosis_check_programs(json_t *checks, const char *shim, const char *mount,
                              const char *command);
