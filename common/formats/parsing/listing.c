#include "formats/parsing/listing.h"

#include "formats/parsing/limits.h"
#include "formats/tensors/storage_map.h"

#include <math.h>

#define KEYS_MAX 64

static int copy_name(struct listing *listing, const char *name, char **copy)
{
    listing->name_bytes += strlen(name) + 1;
    if (listing->name_bytes > LIMIT_ALL_NAMES_BYTES)
        return -E2BIG;
    *copy = strdup(name);
    return *copy ? 0 : -ENOMEM;
}

int listing_add_tensor(struct listing *listing, const char *name, const struct tensor *tensor)
{
    struct contents *contents = listing->contents;
    AUTO_FREE struct storage_map *map = tensor->map;
    if (contents->tensors.count >= LIMIT_TENSORS)
        return -E2BIG;
    TRY(VEC_RESERVE(&contents->tensors, contents->tensors.count + 1));
    struct tensor added = *tensor;
    if (added.storage_offset > listing->file_size ||
        added.storage_length > listing->file_size - added.storage_offset)
        added.storage_offset = added.storage_length = 0;
    if (!*name)
        name = "tensor";
    TRY(copy_name(listing, name, &added.name));
    bool keeps_map = map && storage_map_fits(map, listing->file_size) &&
                     storage_map_memory(map) <= LIMIT_ALL_MAPS_BYTES - listing->map_bytes;
    listing->map_bytes += keeps_map ? storage_map_memory(map) : 0;
    added.map = keeps_map ? TAKE(map, NULL) : NULL;
    contents->tensors.items[contents->tensors.count++] = added;
    return 0;
}

int listing_add_key(struct listing *listing, const char *key)
{
    strings *keys = &listing->contents->keys;
    return keys->count < KEYS_MAX ? strings_add(keys, key) : 0;
}

int listing_add_scalar(struct listing *listing, const char *name, double value)
{
    struct contents *contents = listing->contents;
    /* Half the room is kept for top-level keys: the epoch may come last. */
    if (contents->scalars.count >= (strchr(name, '.') ? LIMIT_SCALARS / 2 : LIMIT_SCALARS))
        return 0;
    TRY(VEC_RESERVE(&contents->scalars, contents->scalars.count + 1));
    struct scalar added = {.value = value, .logged_at = NAN};
    TRY(copy_name(listing, name, &added.name));
    return VEC_PUSH(&contents->scalars, added);
}

int listing_rename(struct listing *listing, size_t index, const char *name)
{
    char *copy, **slot = &listing->contents->tensors.items[index].name;
    TRY(copy_name(listing, name, &copy));
    free(*slot);
    *slot = copy;
    return 0;
}

void contents_release(struct contents *contents)
{
    VEC_EACH (tensor, &contents->tensors) {
        free(tensor->name);
        free(tensor->map);
    }
    VEC_EACH (scalar, &contents->scalars)
        free(scalar->name);
    VEC_FREE(&contents->tensors);
    VEC_FREE(&contents->scalars);
    strings_free(&contents->keys);
}
