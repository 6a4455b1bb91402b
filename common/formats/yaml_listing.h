/* The numbers under the top-level keys of a small YAML mapping, as scalars. What is nested is
 * passed over. YAML has no signature, so this is tried on what is neither of a known format nor
 * JSON. */
#pragma once

#include "formats/parsing/parser.h"

int yaml_list(struct span file, struct listing *listing);
