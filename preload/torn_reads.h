/* Tells a program that is about to read a checkpoint that it is cut short, and how to get a whole
 * one. The file is never changed, since an unprotected program may still be writing it. */
#pragma once

#include "store/place.h"

/* For use inside a guard, on a protected file in a directory that has a store. */
void torn_reads_warn(const struct place *place);
