/* What a name alone says about a folder. Pure, and cheap enough for every open(). */
#pragma once

#include "sys/base.h"

enum folder_class {
    FOLDER_PLAIN,
    FOLDER_TEMP,       /* out.tmp, step5-tmp, 12.orbax-checkpoint-tmp, tmp-checkpoint-5 */
    FOLDER_NUMBER,     /* 12: a step, but perhaps an experiment or a job */
    FOLDER_STEP,       /* iter_0007, epoch=3 */
    FOLDER_CHECKPOINT, /* checkpoint-500, global_step9: says by itself what it is for */
};

enum folder_class folder_classify(const char *name, size_t length);
/* The length of the part of `path` that ends with its outermost step or numbered folder, counting
 * the last component too if `is_folder`. 0 if there is none. */
size_t path_step_folder(const char *path, bool is_folder, enum folder_class *class);

/* The same two for the top folder of a path in a store. That is there because it was found to be a
 * step folder, if need be by its shape, so any number in its name will do. */
enum folder_class stored_folder_classify(const char *name, size_t length);
size_t stored_step_folder(const char *path, bool is_folder, enum folder_class *class);

/* For X-tmp, tmp-X and their like, the length of X, at which `*name` then points. Otherwise 0. */
size_t folder_staged_for(const char **name);
/* recipe_state: it holds the rest of the checkpoints that lie beside it. */
bool folder_holds_training_state(const char *name);
/* Whether it has a date, whose numbers count nothing. */
bool folder_has_date(const char *name);
