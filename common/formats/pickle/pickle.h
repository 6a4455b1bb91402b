/* A file of one or more pickles. The other modules of this folder also serve torch and numpy:
 * opcodes.h reads a pickle, graph.h builds its objects, callables.h and arrays.h know which of them
 * are tensors, and tensor_names.h lists those. A check needs only the first, and joblib.h. */
#pragma once

#include "formats/parsing/parser.h"

#define PICKLE_SIGNATURE "\x80\2" /* of protocol 2; the later ones count up */

/* From the first two bytes. */
bool pickle_is_marked(const uint8_t *bytes);
const char *pickle_recognise(const struct file_head *head);
/* Pickles of protocols 0 and 1 have no signature. Whether this could be one. */
bool pickle_is_unmarked(const struct file_head *head);
int pickle_check(const struct file_head *head, struct check *check);
int pickle_list(struct span file, struct listing *listing);
