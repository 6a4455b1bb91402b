/* The steps by which a user's request gets at a history, each with the words for its failure (see
 * problem.h). `dir` is absolute and has no symlinks. The caller closes `*history`, even after a
 * failure. */
#pragma once

#include "fold/fold.h"
#include "store/problem.h"

int history_access_open(const char *dir, bool create, struct history **history, struct buf *why);
/* After `tries` of an operation, the last with this result: whether another host got in between,
 * so that it is to be tried again. `*history` is a fresh handle then. */
bool history_access_reopen(struct history **history, int result, int tries);
/* Folds, so that the last save shows, and sorts the versions into experiments. If the fold fails,
 * it warns and replaces `*history` by a fresh handle on what the ledger has. */
int history_access_fold(struct history **history, struct fold *fold, struct buf *why);
/* Opens and folds. */
int history_access_current(const char *dir, enum scan scan, struct history **history,
                           struct buf *why);
int history_access_experiments(struct history *history, struct buf *why);
/* Waits for the ledger's lease. */
int history_access_lock(struct history *history, struct buf *why);
/* A path that the user typed, as the history spells it; NULL for want of memory. It is relative to
 * the history's directory or scope, unless it leads there from the working directory. */
char *history_access_path(const struct history *history, const char *typed);
