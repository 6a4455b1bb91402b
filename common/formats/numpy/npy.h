/* numpy's .npy: a header, then the elements or, for objects, a pickle. */
#pragma once

#include "formats/numpy/npy_header.h"
#include "formats/parsing/parser.h"

int npy_check(const struct file_head *head, struct check *check);
int npy_list(struct span file, struct listing *listing);

/* The same for one that is a member of an archive, where the array has a name. */
int npy_check_span(struct span file, struct check *check);
int npy_list_named(struct span file, const char *name, struct listing *listing);
