/* Which of the latest directories that this process has saved to hold a single checkpoint so far,
 * in a store that has no other history. */
#pragma once

#include "store/log/writer_log.h"
#include "sys/containers/vec.h"

struct first_saves {
    char *dir;
    bool single;
    bool trained; /* not all of its files may be samples of a data set */
};
typedef VEC(struct first_saves) first_saves_list;

/* At the start of the process. */
void first_saves_begin(void);
/* For each file that is recorded. `file` is where its bytes are. */
void first_saves_note(const struct writer_log *log, const struct event *event, const char *file);
/* Oldest first. Without memory, it is empty. */
first_saves_list first_saves_copy(void);
void first_saves_free(first_saves_list *list);
void first_saves_forget_below(const char *dir);
void first_saves_after_fork(void);
