/* GGUF versions 2 and 3: key-value pairs, the tensors' descriptions, then their aligned data. */
#pragma once

#include "formats/parsing/parser.h"

#define GGUF_SIGNATURE_V2 "GGUF\2\0\0\0"
#define GGUF_SIGNATURE_V3 "GGUF\3\0\0\0"

int gguf_check(const struct file_head *head, struct check *check);
/* The check is the same pass, with a NULL listing. */
int gguf_list(struct span file, struct listing *listing);
