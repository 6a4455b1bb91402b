/* Where a user's histories on one filesystem are, so that room can be taken from all of them.
 *
 * An index is a folder with one small file for each directory that has a store or holds removed
 * runs. One lies in the user's state folder. A filesystem that is not the home folder's also gets
 * one of its own, in the highest folder that the user may write, since containers and cluster nodes
 * often share nothing else. An entry is only a hint: whoever follows it checks what is there.
 * Paths are absolute and have no symlinks. */
#pragma once

#include "sys/containers/vec.h"

/* These are best efforts. `dir` exists. */
void history_index_add(const char *dir);
void history_index_remove(const char *dir);

/* Appends the entries for the filesystem on which the store of `dir` lies or would lie. */
int history_index_list(const char *dir, strings *dirs);
/* Takes out an entry, which history_index_list() has given for `near`. */
void history_index_drop(const char *near, const char *dir);
/* Opens an index of that filesystem, to lock it or to keep a time in it. */
int history_index_open(const char *dir);
/* Gives an empty file in an open index the present time, and makes the file if need be. */
int history_index_touch(int index, const char *name);

/* The top of the filesystem that `dir` is on, or NULL. */
char *filesystem_top(const char *dir);
