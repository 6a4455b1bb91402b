/* Where a checkpoint or a folder stands that the program is about to make. That may show an earlier
 * folder to be a step (save/step_shapes.h), and so change the answer. */
#pragma once

#include "store/place.h"

/* For a place that has just been found: whether it must be found again. It is freed then. */
bool new_place_has_moved(struct place *place, bool is_folder);
