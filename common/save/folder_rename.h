/* A checkpoint that arrives, or leaves, as a whole folder. All that it holds is durable before it
 * gets its name. */
#pragma once

#include "save/program_call.h"
#include "store/place.h"

/* The program writes a checkpoint file at this place, in a temp folder. If the file is gone when
 * the folder gets its name, that does not vouch for the folder. */
void folder_note_staged_file(const struct place *place);
/* Records a step folder that has its name already. */
void folder_take_in(const char *path);
/* Records the change around the program's own call, which it makes at most once. */
int folder_rename(const struct place *from, const struct place *to, struct program_call call);
