/* GROMACS's checkpoints, in big-endian XDR: one magic number starts them, and another ends them. */
#pragma once

#include "formats/parsing/parser.h"

#define GROMACS_SIGNATURE "\0\2\x9f\x29\0\0" /* 171817, and the length of a short string */

int gromacs_check(const struct file_head *head, struct check *check);
/* The header's step. */
int gromacs_list(struct span file, struct listing *listing);
