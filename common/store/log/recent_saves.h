/* The files that this process has saved lately, which history is therefore sure to have. */
#pragma once

#include "store/log/event.h"

void recent_saves_add(const struct event *event);
/* `hash` may be NULL. If it is not, the stamp must prove which of them this is. */
bool recent_saves_find(const struct stamp *stamp, struct hash *hash);
/* Whether it is one of them, and did not just go on with an earlier one. */
bool recent_saves_wrote_afresh(const struct stamp *stamp);
/* When a store is new or has gone, nothing is sure any more. */
void recent_saves_forget(void);
/* In the child of a fork. */
void recent_saves_after_fork(void);
