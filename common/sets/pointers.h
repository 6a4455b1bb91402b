/* Pointers: symlinks, and small texts that name a checkpoint or its step. They are known by what
 * they say, whatever they are called. */
#pragma once

#include "sets/act.h"

#define POINTER_SIZE_MAX (4 * KIB)

/* Gives `holds` the step key of a text such as "500" or "epoch: 3", if it has none. */
void pointer_read_step(struct content_facts *holds);
/* Whether the text of `pointer` has the name of the file, or step folder, that `target` saves. */
bool pointer_names(const struct act *pointer, const struct act *target);
/* Fills in `holds.points` for the acts of the set. */
void pointers_resolve(const struct job_facts *facts, size_t extent);
