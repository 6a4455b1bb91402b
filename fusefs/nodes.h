/* What the kernel holds. One item has one node for as long as the kernel remembers it, and a node's
 * id and generation together never stand for anything else. Thread-safe. */
#pragma once

#include "fusefs/mounted_history.h"

#include <stdatomic.h>

struct node {
    struct node *next;
    char *key;
    struct mount_entry entry;
    uint64_t generation, lookups;
    atomic_bool was_opened;
};

/* Takes over `entry`, and counts one lookup. NULL without memory. */
struct node *node_remember(struct mount_entry *entry);
void node_forget(struct node *node, uint64_t lookups);
