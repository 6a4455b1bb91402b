/* The numbers in a JSON object, quoted or not, as scalars. An array of objects is a log: each key
 * gives its last value. JSON has no signature and no check, so this is tried on every file of no
 * known format. */
#pragma once

#include "formats/parsing/parser.h"

int json_list(struct span file, struct listing *listing);
