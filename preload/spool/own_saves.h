/* The files that this thread has last put in the spool. Once one has drained, it counts among
 * the process's recent saves, so that an append to it goes on with that save. For use inside a
 * guard. */
#pragma once

#include "spool/entry.h"

void own_saves_note(const struct spool_entry *entry);
/* For a protected file that is about to be changed in place. */
void own_saves_recognise(const char *path);
