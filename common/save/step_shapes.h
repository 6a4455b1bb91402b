/* Finds the step folders whose names do not show them, by their shape: this process has saved one
 * checkpoint in a new folder, and now turns to a sibling whose name differs only in a later number
 * or time. Their parent's store then learns the name (store/learned.h), and takes in the first
 * folder, whose own young store goes to its leftovers.
 *
 * A folder in which a role came twice is an experiment, as is one whose name says so. One that
 * holds only samples is a part of a data set. */
#pragma once

#include "sys/base.h"

/* The program is about to make `path`, which is absolute. Returns whether that has shown a folder
 * in it to be a step, so that its place must be found again. Nothing is changed below the parent
 * unless `make_ready` agrees. */
bool step_shapes_consider(const char *path, bool is_folder, bool (*make_ready)(const char *parent));
