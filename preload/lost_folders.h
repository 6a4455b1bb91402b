/* A program may remove its checkpoint directory to rename a staging folder to that name. A kill
 * between the two leaves no directory to recover, and no proof that the staging folder is whole. */
#pragma once

#include "store/place.h"

/* Inside a guard: says once how to go on, if a program looks for a file in such a folder. */
void lost_folder_warn(const struct place *folder);
