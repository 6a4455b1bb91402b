/* The ledger's records: how each is written, and what it does to a history in memory. */
#pragma once

#include "ledger/history.h"

/* Which of a writer's events are in the ledger, or dealt with. */
struct cursor {
    uint64_t offset;   /* no record of any other event lies before this in its log */
    const char *taken; /* ranges of event numbers: 1-57,59-80 */
};

/* What a version does to one path. `track`, `previous`, `next` and `version` are not used. */
struct change {
    const char *path;
    struct entry entry;
};

typedef VEC(struct change) changes;

/* `text` belongs to the history, and is decoded in place. */
int model_apply(struct history *history, char *text, size_t length);

/* Numbers the version and stages it. `wiped` is a barrier that recovery never crosses. */
int stage_version(struct history *history, struct version *version, const changes *list,
                  bool wiped);
/* The live file's mode, mtime or inode has changed, and its content has not. */
int stage_stamp(struct history *history, const char *path, const struct stamp *stamp);
int stage_origin(struct history *history, const struct origin *origin);
int stage_cursor(struct history *history, const char *writer, const struct cursor *cursor);
int stage_progress(struct history *history, uint32_t version, const struct progress *progress);
int stage_health(struct history *history, uint32_t version, enum finiteness finite);
/* How many Infs a tensor first had. `key` names its role and itself. */
int stage_infinities(struct history *history, const char *key, uint64_t count);
int stage_pruned(struct history *history, uint32_t version);
/* The set of a resting version has ended, with the version `last`. Unless `urgent`, that is
 * written only with the next commit. */
int stage_judged(struct history *history, uint32_t version, uint32_t last, bool incomplete,
                 bool urgent);
/* `breach` has no tracks: `paths` are its members. */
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

/* From the ledger's record of it, or from a writer's first, which has the same keys. */
struct origin origin_get(const struct record *record);
/* What an entry adds to the digest of a tree, by which a lost record is noticed. */
uint64_t entry_digest(const char *path, const struct entry *entry);
extern const char *const ENTRY_TYPES[4], *const PART_NAMES[PART_COUNT];
