/* LAMMPS's restart files. From revision 1 of the format, the signature also ends them. Of a restart
 * that is split by rank, only the base file starts with it. */
#pragma once

#include "formats/parsing/parser.h"

#define LAMMPS_SIGNATURE "LammpS RestartT\0"

int lammps_check(const struct file_head *head, struct check *check);
/* The header's time step. */
int lammps_list(struct span file, struct listing *listing);
