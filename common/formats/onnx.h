/* ONNX: a protobuf message, which has neither a signature nor an end. It is known by its first
 * fields, and only a field that overruns the file proves a cut. */
#pragma once

#include "formats/parsing/parser.h"

const char *onnx_recognise(const struct file_head *head);
int onnx_check(const struct file_head *head, struct check *check);
