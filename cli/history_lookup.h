/* From what the user typed to a directory, a history or a version. `given` is the argument of -C.
 * The caller closes `*history`, even after a failure. `why` is as in problem.h. */
#pragma once

#include "fold/fold.h"
#include "report/space/history_search.h"
#include "upkeep/drain/store_spools.h"

/* The checkpoint directory that `given` means: itself, or the only one below it. */
int lookup_directory(const char *given, char **dir, struct buf *why);
/* If `given` is a numbered folder in a checkpoint directory, the path of that; else NULL. */
char *lookup_directory_above(const char *given, char **scope);

/* Whose saves in this host's spools the lookups below wait for: by default, those of writers that
 * have ended, and a drain that fails is only told of. After this call it is an error. */
void lookup_await_spools(enum awaited_writers which);
/* The real path that `given` has, or will have once a folder's rename has drained; or NULL. */
char *lookup_future_path(const char *given);
/* For a directory that a command is to write to, and that may have no store yet: waits for all
 * that the spool which is set has for it. */
int lookup_drain_into(const char *given, struct buf *why);
/* Finds and opens it. */
int lookup_history(const char *given, struct history **history, struct buf *why);
/* The same, but where no history is at or below `given`, that gets one. */
int lookup_or_create_history(const char *given, struct history **history, struct buf *why);
/* Every history below `given`, whose real path is `*root`. It warns of what it cannot look into. */
int lookup_all(const char *given, char **root, struct history_search *search, struct buf *why);
/* Whether the store of this directory, or else the directory, is this user's. */
bool lookup_is_users_own(const char *dir);
/* Also folds, so that the last save shows. */
int lookup_current_history(const char *given, enum scan scan, struct history **history,
                           struct buf *why);
/* The same, but `given` may also be an experiment's numbered folder, which is then the scope. */
int lookup_experiment(const char *given, struct history **history, struct buf *why);
/* The same, for a caller who chooses the fold or needs its results. */
int lookup_experiment_by_fold(const char *given, struct fold *fold, struct history **history,
                              struct buf *why);
/* For an open history: makes the numbered folder `scope` its scope. */
int lookup_choose_experiment(struct history *history, const char *given, const char *scope,
                             struct buf *why);

/* Finds the spikes among what is known of the versions. */
int lookup_find_spikes(struct history *history, struct buf *why);
/* The same, after reading those that the keeper has not. */
int lookup_judge_versions(struct history *history, struct buf *why);
/* Where a REF fits several versions or is `best`, it prints which one is meant. */
int lookup_version(struct history *history, const char *ref, struct version **version,
                   struct buf *why);
