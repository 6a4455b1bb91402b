/* Small text files, such as meta.json, that are opened and closed within seconds of a checkpoint in
 * the same directory. The first time, they are written in place, untouched, and join that
 * checkpoint's set. */
#pragma once

#include "store/place.h"

/* Makes no system call unless a checkpoint has just been saved. */
void sidecars_note_close(const char *path, int64_t opened);
/* Whether a checkpoint has just been saved. */
bool sidecars_follow_a_save(void);
/* Whether this file came after the checkpoint before, or is named as a pointer, and one has been
 * saved again. It is then staged like the rest of its set. Takes the path as sidecars_note_close()
 * does. */
bool sidecars_is_due(const char *path);
/* The same for a pointer that an earlier run has left at this place, by what it holds. */
bool sidecars_is_old_pointer(const struct place *place, const char *path);
void sidecars_before_save(const struct place *place);
/* The file of this name, or with NULL each one so far, is recorded by other means. */
void sidecars_forget(const char *name);
void sidecars_after_save(void);
void sidecars_after_fork(void);
