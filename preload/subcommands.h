/* The work that the shim hands to the `ckptsafe` command, which it finds beside its own file. For
 * use inside a guard. */
#pragma once

#include "store/place.h"
#include "store/store.h"

/* The command's path, or NULL, which is said once. */
char *subcommands_program(void);
/* Starts the store's keeper if none runs, and passes on its warnings. */
void subcommands_after_save(const struct store *store);
/* Passes on the warnings that the last saves came too quickly to ask for. */
void subcommands_at_exit(void);
/* Runs recovery and waits for it, if it may be due and this process has not saved there yet. */
void subcommands_recover(const struct place *place);
/* Has one line printed that says how to get a whole file for this cut one, if there is one. */
void subcommands_explain_torn(const struct place *place);
/* Has one line printed if this file is of a checkpoint that has gone bad. Returns whether it is
 * not, and another live file of its directory is. */
bool subcommands_warn_of_bad_read(const struct place *place);
/* The shim's room_listener. */
int subcommands_ask_for_room(const char *dir, const char *flag, uint64_t bytes);
/* The shim's compressed_listener. */
int subcommands_check_compressed(const char *path, const char *target);
/* Has the directory's keeper finish, if it has one, so that no file moves while it is copied. */
void subcommands_bring_to_rest(const char *dir);
void subcommands_after_fork(void);
