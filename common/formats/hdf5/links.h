/* The members of a group, from a symbol table, from link messages or from a heap of those. Soft and
 * external links are passed over. */
#pragma once

#include "formats/hdf5/messages.h"

struct hdf5_link {
    char *name;
    uint64_t address;
};

typedef VEC(struct hdf5_link) hdf5_links;

/* Sorted by name. Free them either way. */
int hdf5_links_read(struct hdf5_space *space, const hdf5_messages *group, hdf5_links *links);
void hdf5_links_free(hdf5_links *links);
