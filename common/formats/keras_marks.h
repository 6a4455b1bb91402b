/* Tells Keras's HDF5 files from others, by the names that h5py puts near the start for the root
 * group's members and attributes. */
#pragma once

#include "formats/parsing/cursor.h"

bool keras_marks_found(struct span hdf5);
