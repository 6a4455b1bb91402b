/* The environment that rclone is run in. It takes a default for every flag from an RCLONE_
 * variable, and each release has more flags that choose files or change the output. So it is given
 * only those that say how to reach a remote. */
#pragma once

#include "sys/containers/vec.h"

/* Points into `environ`, and ends with NULL. */
typedef VEC(char *) rclone_variables;

/* -ENOENT if rclone has to be asked, and is not installed. */
int rclone_variables_choose(rclone_variables *variables);
