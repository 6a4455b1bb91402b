/* What a store has learned that names alone do not say: which files are checkpoints, and which
 * folders are steps. A lesson holds for every name that differs only in its digits, and is a small
 * file at the store's top, so that other ranks and later runs know it too. */
#pragma once

#include "store/names.h"
#include "store/store.h"

enum lesson { LESSON_MODEL, LESSON_STEPS };

/* Equal for names that differ only in their digits. Never 0. */
static inline uint32_t name_pattern(const char *name)
{
    uint32_t key = 2166136261;
    for (; *name; name++)
        if (*name < '0' || *name > '9')
            key = (key ^ (uint8_t)*name) * 16777619;
    return key | 1;
}

/* `dir` is the checkpoint directory, and `name` the last component of a path in it. */
bool learned_has(const char *dir, enum lesson lesson, const char *name);
/* Makes the store if need be. `why` is a clause. -EEXIST if it was known. */
int learned_add(const char *dir, enum lesson lesson, const char *name, const char *why);
/* Whether this process has met a step folder that only a lesson shows to be one. */
bool learned_steps_were_met(void);

/* The class of the file's name, which `by_name` has, once the store has had its say. */
enum name_class learned_class(const char *dir, const char *name, enum name_class by_name);

struct learned {
    enum lesson lesson;
    char *name, *why;
};
typedef VEC(struct learned) lessons;

int learned_list(const struct store *store, lessons *list);
void lessons_free(lessons *list);
