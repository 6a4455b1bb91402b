/* safetensors: the length of a JSON header, that header, then the tensors' bytes. */
#pragma once

#include "formats/parsing/parser.h"

const char *safetensors_recognise(const struct file_head *head);
/* Whether a file too short to recognise could be the start of one. */
bool safetensors_is_stub(const struct file_head *head);
int safetensors_check(const struct file_head *head, struct check *check);
/* The check is the same pass, with a NULL listing. */
int safetensors_list(struct span file, struct listing *listing);
/* "F32", or NULL for a type that the format lacks. */
const char *safetensors_dtype_code(enum dtype dtype);
/* The tensor, with the rank and shape that a header gives it. */
struct tensor safetensors_header_shape(const struct tensor *tensor);
