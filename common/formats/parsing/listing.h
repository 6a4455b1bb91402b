/* How a parser adds tensors and scalars to a file's contents. A listing keeps them within the
 * limits of limits.h, and is -E2BIG beyond them. */
#pragma once

#include "formats/contents.h"

struct listing {
    struct contents *contents;
    uint64_t file_size;
    size_t name_bytes, map_bytes;
};

/* Both copy `name`; a tensor with none is called "tensor". A storage that is not all in the file is
 * recorded as absent. The tensor's map is taken over, even by a failure. */
int listing_add_tensor(struct listing *listing, const char *name, const struct tensor *tensor);
int listing_add_scalar(struct listing *listing, const char *name, double value);
/* Notes a key at the top that has more under it than one value. */
int listing_add_key(struct listing *listing, const char *key);
/* Names a tensor that was added before its name was known. */
int listing_rename(struct listing *listing, size_t index, const char *name);
/* Frees all that a listing has added. */
void contents_release(struct contents *contents);
