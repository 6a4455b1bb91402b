/* What the calls of spool_names.h and spool_renames.h share: whether a change of a name must take a
 * turn in the spool, and how it does. For use inside a guard. */
#pragma once

#include "preload/libc/wrapper.h"
#include "preload/name_handler.h"
#include "preload/spool/spool_places.h"

/* The change is to be made on the real files, once they are as the program sees them. */
#define MUST_WAIT (NOT_OURS - 1)

struct name_turn {
    struct spool spool;
    struct spooled_name name, to;
};

void name_turn_free(struct name_turn *change);
#define NAME_TURN(change) CLEANUP(name_turn_free) struct name_turn change = {.spool = SPOOL_CLOSED}

/* False for most names, at little cost. */
bool name_turn_may_matter(struct at name);
/* 0, NOT_OURS or MUST_WAIT. `flags` are those of place_find(). */
int name_turn_find(struct name_turn *change, struct at name, int flags, struct spooled_name *found);
/* Whether an entry changes it, the way to it, or something in it. */
bool name_turn_is_awaited(const struct spooled_name *name);
/* That, or it is a checkpoint's and others wait before it. */
bool name_turn_is_needed(struct name_turn *change, const struct spooled_name *name);
/* In a sticky folder, only the kernel can say who may remove a name. */
bool name_turn_may_remove(const struct spooled_name *name);
/* In the view: 1 or 0. Our own files do not count. */
int name_turn_folder_is_empty(struct spool *spool, const char *path);

/* A file that is open loses its name. Returns whether it had no turn yet, and so is gone. */
bool name_turn_unname_open_file(struct name_turn *change, const struct spooled_name *name);
/* If this process is writing the name in the spool, that file goes direct. */
void name_turn_send_direct(const struct spooled_name *name);

/* 0 or MUST_WAIT. `target` is a symlink's. */
int name_turn_take(struct name_turn *change, struct spool_entry *entry, const char *target,
                   bool announced);
/* Turns MUST_WAIT into NOT_OURS by waiting. If the drain fails, the call must fail too. */
int name_turn_conclude(int result, const struct name_turn *change, struct at name);
