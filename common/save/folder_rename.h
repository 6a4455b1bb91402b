/* A checkpoint that arrives, or leaves, as a whole folder. All that it holds is durable before it
 * gets its name. */
#pragma once

#include "save/program_call.h"
#include "store/place.h"

/* Records the change around the program's own call, which it makes at most once. */
int folder_rename(const struct place *from, const struct place *to, struct program_call call);
