/* The pointers of a checkpoint that was saved before its directory had a store. */
#pragma once

#include "sys/base.h"

/* Whether the file is one line, or one JSON object, with a number in it. A log has more. */
bool file_reads_as_pointer(const char *path);
/* Records those, and the symlinks to checkpoints, that have a time from `since` to `until`. */
void early_pointers_take_in(const char *dir, int64_t since, int64_t until);
