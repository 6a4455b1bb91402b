/* What a name alone says about a file or a folder. Pure, and cheap enough for every open(). */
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
bool name_is_ours(const char *name);
/* Whether it may be a path in a version: plain, and through nothing of ours. */
bool path_is_versionable(const char *path);

enum folder_class {
    FOLDER_PLAIN,
    FOLDER_TEMP,       /* out.tmp, 12.orbax-checkpoint-tmp, tmp-checkpoint-5 */
    FOLDER_NUMBER,     /* 12: a step, but perhaps an experiment or a job */
    FOLDER_STEP,       /* iter_0007, epoch=3 */
    FOLDER_CHECKPOINT, /* checkpoint-500, global_step9: says by itself what it is for */
};

enum folder_class folder_classify(const char *name, size_t length);
/* The length of the part of `path` that ends with its outermost step or numbered folder, counting
 * the last component too if `is_folder`. 0 if there is none. */
size_t path_step_folder(const char *path, bool is_folder, enum folder_class *class);
