/* The storages that a torch pickle refers to, found without building its objects. */
#pragma once

#include "formats/pickle/opcodes.h"

/* Names a storage within one file. The low byte is zero. */
uint64_t torch_key(const char *text);

/* The element type of a class such as "FloatStorage". -EBADMSG if it is no such class. */
int torch_storage_dtype(const char *class_name, enum dtype *dtype);

/* `element_size` is 0 if it is not known. */
typedef int torch_storage_visitor(void *context, uint64_t key, size_t element_size);

/* Reads one pickle, and visits each storage at least once. A storage that cannot be made out in
 * bounded memory is left out. */
int torch_storage_scan(struct pickle_reader *reader, torch_storage_visitor *visit, void *context);
