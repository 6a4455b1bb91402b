/* Changes to names: deletes, renames, links and step folders. Each function records the change
 * around the program's own call, which it makes once through `call`, and returns what that did. */
#pragma once

#include "save/program_call.h"
#include "store/place.h"

int name_change_unlink(const struct place *place, struct program_call call);
int name_change_mkdir(const struct place *place, struct program_call call);
int name_change_rmdir(const struct place *place, struct program_call call);
int name_change_symlink(const struct place *place, const char *target, struct program_call call);

/* A file or a symlink. With `still_open` the program is writing to it, so that it is not checked
 * and its close records it. */
int name_change_rename(const struct place *from, const struct place *to, bool still_open,
                       struct program_call call);

/* Records a file that has got its name already, if history should have it. */
void name_change_record(const struct place *place, unsigned flags);
void name_change_record_symlink(const struct place *place);
/* Holds on to a file that may be about to lose its name unseen. */
void name_change_note_found(const struct place *place);
