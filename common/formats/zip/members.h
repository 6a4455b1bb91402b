/* The checkpoints inside a zip, each listed by its own format and under its own name: the weights
 * of a .keras file, or the state dicts and the JSON of a Stable-Baselines3 model. Arrays are
 * npz.h's, and a zip in a zip in a zip is not looked into. */
#pragma once

#include "formats/parsing/parser.h"

/* For a file that format_list() has been through. It does nothing unless that is such a zip. */
int members_list(struct span file, struct listing *listing);
