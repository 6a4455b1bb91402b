/* Tells a program that the live checkpoint which it is about to read has gone bad. */
#pragma once

#include "ledger/history.h"

/* Judges what is new, and gives a notice if `path` is a file of a suspect version. Returns whether
 * it has not, and another live file would get one. */
int resume_warning_give(struct history *history, const char *path);
