/* The work that the shim hands to the `ckptsafe` command, which it finds beside its own file. For
 * use inside a guard. */
#pragma once

#include "store/place.h"
#include "store/store.h"

/* Starts the store's keeper if none runs, and passes on its warnings. */
void subcommands_after_save(const struct store *store);
/* Passes on the warnings that the last saves came too quickly to ask for. */
void subcommands_at_exit(void);
/* Runs recovery and waits for it, if it may be due and this process has not saved there yet. */
void subcommands_recover(const struct place *place);
/* Has history thinned if the directory's disk lacks room for `bytes`. Returns whether it did. */
bool subcommands_make_room(const char *dir, uint64_t bytes);
void subcommands_after_fork(void);
