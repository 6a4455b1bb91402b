/* A program that moves or copies a whole folder is making no checkpoints. It is shown the stores in
 * it, so that they travel as they would without us, and what it copies gets no history of its own.
 *
 *   A move      A rename of a folder with a store has failed with EXDEV. The program will now copy
 *               the folder and delete it, as mv and shutil.move do.
 *   A copy      A copying tool has made a directory, or cp is about to fill one that has no store.
 *
 * Paths are absolute and have no symlinks. All of it is for use inside the shim's guard. */
#pragma once

#include "sys/base.h"

void carried_note_move(const char *source, const char *target);
void carried_note_copy(const char *target);

/* Whether either has been noted. It needs no guard, and makes no system call. */
bool carried_any(void);
/* Whether a file that is made at `path`, in the checkpoint directory `dir`, is such a copy. */
bool carried_includes(const char *path, const char *dir);
/* Whether a move has yet to copy `name`, one of ours, out of `folder`. */
bool carried_must_move(const char *folder, const char *name);
/* Whether a move has copied `path` and its history, so that it may simply go. The first time, it
 * makes the copy durable. */
bool carried_has_moved(const char *path);
void carried_after_fork(void);
