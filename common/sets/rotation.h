/* What goes back with a broken group besides its own files: the pointers to it, and the checkpoint
 * that was deleted to make way for it. A deletion of any other kind is never undone. */
#pragma once

#include "sets/groups.h"

/* Sets `misled` among all the acts of a job. Such a deletion is rotation whoever wrote the file, as
 * the program counted on a successor that is not there. */
void rotation_mark_misled(struct act *list, size_t count);
/* Leaves `own` set on only those deletions that are rotation. */
void rotation_recognise(const struct job_facts *facts, size_t extent, struct groups *groups);
/* A member whose last file was rotated away and has no successor, or a pointer to such a file. */
const struct member *rotation_left_without(const struct groups *groups, const struct group *group);
/* Gives those acts their group, once all groups are judged. */
void rotation_follow_broken(const struct job_facts *facts, size_t extent, struct groups *groups);
