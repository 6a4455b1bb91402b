/* The data sets of an HDF5 file as tensors, named by their paths with dots for slashes, and the
 * attributes that are single numbers as scalars. */
#pragma once

#include "formats/parsing/parser.h"

int hdf5_list(struct span file, struct listing *listing);
