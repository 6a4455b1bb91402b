/* The storages of a torch file: which ones its pickle refers to, found without building its
 * objects, and where they lie. */
#pragma once

#include "formats/pickle/opcodes.h"
#include "formats/tensors/dtype.h"
#include "sys/containers/vec.h"

/* Names a storage within one file. The low byte is zero. */
uint64_t torch_key(const char *text);

/* The element type of a class such as "FloatStorage". -EBADMSG if it is no such class. */
int torch_storage_dtype(const char *class_name, enum dtype *dtype);

/* `element_size` is 0 if it is not known. */
typedef int torch_storage_visitor(void *context, uint64_t key, size_t element_size);

/* Reads one pickle, and visits each storage at least once. A storage that cannot be made out in
 * bounded memory is left out. */
int torch_storage_scan(struct pickle_reader *reader, torch_storage_visitor *visit, void *context);

struct placed_storage {
    uint64_t key, offset, length;
};
typedef VEC(struct placed_storage) placed_storages;

int placed_storages_add(placed_storages *storages, uint64_t key, struct span elements);
void placed_storages_sort(placed_storages *storages);
/* Once they are sorted. NULL if there is none of that key. */
const struct placed_storage *placed_storages_find(const placed_storages *storages, uint64_t key);
