/* The hashes of files that this process has written, and may record later under another name. They
 * spare it reading those back from a slow filesystem. For a process with one thread. */
#pragma once

#include "store/stamp.h"

void known_hash_add(const struct stamp *stamp, struct hash hash);
bool known_hash_find(const struct stamp *stamp, struct hash *hash);
