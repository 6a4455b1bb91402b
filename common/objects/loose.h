/* Reads loose copies, which may change under the reader at any moment. */
#pragma once

#include "objects/catalog.h"
#include "objects/pace.h"

struct loose_visitor {
    /* Gets the bytes in order, from any thread, before it is known whether they are intact. */
    int (*range)(void *context, const uint8_t *bytes, size_t length, uint64_t offset);
    void *context;
};

/* Anything but a regular file is -EBADMSG. */
int loose_open(struct catalog *catalog, const char *name);
/* Reads a whole copy. -EBADMSG if what was read does not fit `hash`. */
int loose_scan(int fd, struct hash hash, struct loose_visitor visitor, const struct pace *pace);
/* Lists the blocks of an intact copy, so that each can be checked on its own. */
int loose_recipe(struct catalog *catalog, struct hash hash, recipe *blocks);
/* Reads such a block from any copy that still has it. */
int loose_block(struct catalog *catalog, const struct piece *block, uint64_t offset,
                uint8_t *bytes);
