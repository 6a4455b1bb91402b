/* MXNet's .params: a list of arrays, then a list of their names. */
#pragma once

#include "formats/parsing/parser.h"

#define MXNET_SIGNATURE "\x12\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0"

int mxnet_check(const struct file_head *head, struct check *check);
/* The check is the same pass, with a NULL listing. */
int mxnet_list(struct span file, struct listing *listing);
