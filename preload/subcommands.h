/* The work that the shim hands to the `ckptsafe` command. */
#pragma once

#include "store/store.h"

/* Starts the store's keeper if none runs, and passes on its warnings. */
void helper_after_save(const struct store *store);
/* Passes on the warnings that the last saves came too quickly to ask for. */
void helper_at_exit(void);
/* Runs recovery if it may be due, and waits for it. Returns whether it ran. */
bool helper_recover(const char *dir);
/* Has history thinned if the directory's disk lacks room for `bytes`. Returns whether it did. */
bool helper_make_room(const char *dir, uint64_t bytes);
