/* A msgpack file that is a map with text keys, as flax writes it. The format has no signature, so
 * only an array in flax's extension type makes a cut certain. */
#pragma once

#include "formats/parsing/parser.h"

const char *msgpack_recognise(const struct file_head *head);
int msgpack_check(const struct file_head *head, struct check *check);
