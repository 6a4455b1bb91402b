/* How a store outlives its directory. A directory that holds nothing but our own files is not
 * removed but renamed to PARENT/.ckptsafe-removed/NAME, where it stays until discard.h says that it
 * is due, or its room is needed. If PARENT is removed in turn, it takes those along. */
#pragma once

#include "store/space/store_size.h"
#include "sys/containers/vec.h"

/* Paths are absolute. A file that another process is saving is that process's, not ours. */
bool removed_dir_is_only_ours(const char *dir);
/* Takes the directory away, as rmdir would. It is deleted in the system's temp folder, and where
 * there is no room to put it aside. */
int removed_dir_put_aside(const char *dir);
/* The same, but it is deleted wherever it is. */
int removed_dir_discard(const char *dir);
/* Gives a new directory the store that its namesake had. With `search`, also if its parents were
 * removed and came back unseen. */
void removed_dir_bring_back(const char *dir, bool search);

struct removed_run {
    char *path; /* where the directory lies now */
    int64_t since;
    uid_t owner;
};
typedef VEC(struct removed_run) removed_runs;

/* Appends the removed directories of `parent`, and theirs. */
int removed_runs_list(const char *parent, removed_runs *runs);
void removed_runs_free(removed_runs *runs);
struct store_size removed_run_size(const struct removed_run *run);
/* Deletes one of them, but not those that it holds. */
int removed_run_delete(const char *path);
/* Deletes the removed directories of `parent` that are due. */
void removed_dir_expire(const char *parent);

/* The path that a removed directory had, or NULL. */
char *removed_dir_former_path(const char *path);
/* Where the missing directory `dir` waits with its store, or NULL. */
char *removed_dir_find(const char *dir);

/* Whether this is /tmp or its like, which everyone shares, so that nothing of ours stays in it. */
bool path_is_temp_root(const char *dir);
