/* Packs as whole files, to carry them from one store to another. */
#pragma once

#include "objects/objects.h"

/* Whether a finished pack can have this name. It is then a plain file name. */
bool pack_transfer_name_is_valid(const char *name);
/* The finished packs in STORE/packs/, sorted, as they are now. */
int pack_transfer_list(struct objects *objects, strings *names);
/* Checks every byte of a pack, and appends the contents that it has a part of. */
int pack_transfer_describe(struct objects *objects, const char *name, hashes *homes,
                           const struct pace *pace);
/* Checks the file `name` of the folder `dir`, gives it `mode`, and moves it durably into the store,
 * in place of any pack of that name. Needs the packing lease. */
int pack_transfer_import(struct objects *objects, int dir, const char *name, mode_t mode,
                         const struct pace *pace);
/* Appends the contents whose packs are lacking to read `hash`, as far as the packs that are here
 * tell: those may name more. Reads no chunk. */
int pack_transfer_lacking(struct objects *objects, struct hash hash, hashes *homes);

struct pack_copying {
    bool link; /* where there are no reflinks. It needs the packing lease. */
    const struct pace *pace;

    /* Results: */
    uint64_t count, shared, copied; /* packs, and their bytes by how they got there */
};

/* Gives a store that nobody else knows yet the packs with a part of `home` that it lacks, unchecked
 * and not durably. One that has gone, or is not ours to read, is passed over. */
int pack_transfer_copy(struct objects *from, struct objects *to, struct hash home,
                       struct pack_copying *copying);
