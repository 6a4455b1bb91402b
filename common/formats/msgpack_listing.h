/* The arrays and numbers in a msgpack map, as flax writes it. Nested keys are joined by dots. An
 * array that flax has cut into chunks is one tensor. */
#pragma once

#include "formats/parsing/parser.h"

int msgpack_list(struct span file, struct listing *listing);
