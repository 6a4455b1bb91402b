/* What a name alone says about a file. Pure, and cheap enough for every open(). */
#pragma once

#include "sys/base.h"

/* Everything that we put among the user's files starts with this. */
#define STORE_NAME ".ckptsafe"
#define REMOVED_NAME STORE_NAME "-removed"
#define STAGED_PREFIX STORE_NAME "-staged-"
#define DISCARDED_PREFIX STORE_NAME "-discarded-"
#define PROBE_PREFIX STORE_NAME "-probe-"
#define INDEX_PREFIX STORE_NAME "-index-"

enum name_class {
    NAME_IGNORED,   /* logs, locks, databases, media, source code */
    NAME_TEMP,      /* the program's own temp file, which it will rename */
    NAME_SIDECAR,   /* small text that joins a set if it is written next to one */
    NAME_OTHER,     /* its content decides */
    NAME_COMPANION, /* a part of a known framework's checkpoint that holds no tensors */
    NAME_WEAK,      /* a checkpoint if its path says so: .bin, .pkl, .npz */
    NAME_CHECKPOINT,
};

enum name_class name_classify(const char *name);
/* A quicker and looser test, for every stat(): could a resume start by looking at this name? */
bool name_may_start_resume(const char *name);
/* As quick, for the lesser names that a resume may start with: meta.json, last_checkpoint. */
bool name_may_be_sidecar(const char *name);
/* Those, and the names of files that their content or their folder may make part of a checkpoint.
 */
bool name_may_be_member(const char *name);
/* Whether the file's name or its nearest folders speak of models, optimizers or checkpoints. */
bool path_suggests_checkpoint(const char *path);
/* Whether the name by itself does, in words that mean nothing else. */
bool name_speaks_of_model(const char *name);
/* For a marker such as X-unfinished, the length of X. Otherwise 0. */
size_t name_marks_as_unfinished(const char *name);
bool name_is_ours(const char *name);
/* Whether it may be a path in a version: plain, and through nothing of ours. */
bool path_is_versionable(const char *path);
