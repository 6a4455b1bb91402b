/* Tells a data set that is being written, file after file, from a series of checkpoints.
 *
 * A sample is a file whose name says nothing of a model, a step or a shard, and whose first bytes
 * say nothing of training. Samples make a data set when they fill several neighbouring folders, or
 * come into one directory by the hundred. The evidence is on disk, so it holds across processes. */
#pragma once

#include "store/place.h"
#include "store/stamp.h"
#include "store/store.h"

/* For a file that is about to be saved over `old`, which may be NULL or empty. It counts a new
 * name. The first time that it is true, that is said. */
bool data_set_includes(const struct place *place, const struct stamp *old);
/* Whether the folder of this place, which has no store, is one of many with samples like `name`. */
bool data_set_surrounds(const struct place *place, const char *name);
/* By its name and by the content of `file`, which has or will get that name. */
bool data_set_may_include(const char *name, const char *file);
/* By its content alone. */
bool data_set_is_sample(const char *path);
/* Whether the store has been told that files like this one are samples. */
bool data_set_is_marked(const struct store *store, const char *path);
