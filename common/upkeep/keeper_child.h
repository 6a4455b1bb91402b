/* The keeper's child, `ckptsafe keeper --upkeep`. In each of its turns it does one upkeep by the
 * stored policy, at idle priority, and then a push if the settings or the config name a remote. The
 * two talk through its stdin, a byte at a time. */
#pragma once

#include "store/store.h"

/* The keeper's end. A zeroed one has no process. */
struct keeper_child {
    pid_t pid;
    int socket;
    bool busy, hurried;
};

/* Starts the process if need be. */
void keeper_child_give_turn(struct keeper_child *child, const struct store *store);
void keeper_child_hurry(struct keeper_child *child);
/* Notes the end of its turn. True if it gave way to a command, and is to have another. */
bool keeper_child_gave_way(struct keeper_child *child);
/* Waits for its exit. */
void keeper_child_dismiss(struct keeper_child *child, bool by_force);

/* The child's end. It warns of what fails, and returns the exit status. */
int keeper_child_work(const struct store *store);
