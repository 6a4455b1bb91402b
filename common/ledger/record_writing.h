/* One function for each of the ledger's records. Each stages its record: the history in memory
 * shows it at once, and the next history_commit() makes it durable. The history must be locked. */
#pragma once

#include "ledger/history.h"

/* What a version does to one path. `track`, `previous`, `next` and `version` are not used. */
struct change {
    const char *path;
    struct entry entry;
};

typedef VEC(struct change) changes;

/* Numbers the version and stages it. `wiped` is a barrier that recovery never crosses. */
int stage_version(struct history *history, struct version *version, const changes *list,
                  bool wiped);
/* The live file's mode, mtime or inode has changed, and its content has not. */
int stage_stamp(struct history *history, const char *path, const struct stamp *stamp);
int stage_origin(struct history *history, const struct origin *origin);
int stage_cursor(struct history *history, const char *writer, const struct log_cursor *cursor);
int stage_progress(struct history *history, uint32_t version, const struct progress *progress);
int stage_health(struct history *history, uint32_t version, enum finiteness finite);
/* These replace what the version had. The same ones stage nothing. */
int stage_metrics(struct history *history, uint32_t version, const metrics *list);
/* A sketch whose `model` is 0 says that the version has no weights to measure. Unless `urgent`, it
 * needs no lock, and is written only with the next commit. */
int stage_weights(struct history *history, uint32_t version, const struct weight_sketch *sketch,
                  bool urgent);
/* Spikes are looked for anew from this version on. */
int stage_accepted(struct history *history, uint32_t version);
/* How many Infs or NaNs a tensor may have. `key` names its role and itself. */
int stage_baseline(struct history *history, bool of_nans, const char *key, uint64_t count);
/* `rest` and `cut_out` are for OPTIMIZER_CUT_OUT, and that content must be durable already. */
int stage_optimizer(struct history *history, const struct entry *entry, enum optimizer_fate fate,
                    struct hash rest, const char *cut_out);
/* The set of a resting version has ended, with the version `last`. Unless `urgent`, that is
 * written only with the next commit. */
int stage_judged(struct history *history, uint32_t version, uint32_t last, bool incomplete,
                 bool urgent);
/* `flagged` has no tracks: `paths` are its members. */
int stage_flagged_group(struct history *history, const struct flagged_group *flagged,
                        const strings *paths);
/* Its live files are to stay as they are. */
int stage_settled(struct history *history, const struct flagged_group *flagged);
int stage_reading(struct history *history, const struct reading *reading);
int stage_failure(struct history *history, const struct failure *failure);
/* With a NULL `aside`, the rescue of that path is over. */
int stage_rescue(struct history *history, const char *path, const char *aside);
/* One that is not open ends the present one. */
int stage_intent(struct history *history, const struct intent *intent);

/* With version 0, the tag is removed. */
int stage_tag(struct history *history, const char *name, uint32_t version);
