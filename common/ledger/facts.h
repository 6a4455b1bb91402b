/* What a history keeps about its files, groups and experiments besides their bytes. sets/ works all
 * of this out. The ledger only records it, or holds it in memory. */
#pragma once

#include "store/role.h"
#include "sys/containers/arena.h"
#include "sys/containers/map.h"

#include <math.h>

/* What a file is to a checkpoint. */
enum file_part {
    PART_OTHER,
    PART_OUTPUT, /* predictions, metrics, samples */
    PART_WEIGHTS,
    PART_STATE, /* of an optimizer, a scheduler or a generator of random numbers */
    PART_SHARD,
    PART_EVERYTHING, /* both weights and optimizer state */
    PART_POINTER,
    PART_COUNT
};
extern const char *const PART_NAMES[PART_COUNT];

/* What a path says. */
struct name_facts {
    struct role role;
    enum file_part part;
    uint32_t experiment_folder; /* the length of the numbered folder, if that is an experiment */
    uint32_t step_folder; /* the length of the path of the step folder that it is, or lies in */
    uint32_t copy;        /* which word, such as "best", makes it a copy on the side; or 0 */
    uint64_t stem;        /* a digest of what is left without the words for parts; or 0 */
};

/* What a file says. */
struct content_facts {
    enum file_part part;
    double epoch, step; /* its step keys, or NAN */
    const char *text;   /* all of it if it is a small text, or a symlink's target */
    const char *points; /* the checkpoint that it is a pointer to */
    bool json_ends_early;
};

#define NO_CONTENT_FACTS ((struct content_facts){PART_OTHER, .epoch = NAN, .step = NAN})

/* The rows of the verdict table in sets/verdict.c, the first to fit first. */
enum rule {
    RULE_HOLDS_EVERYTHING,
    RULE_SAVE_FAILED,
    RULE_ENDED_WELL,
    RULE_LACKS_DECLARED,
    RULE_LAYOUT_SATISFIED,
    RULE_LACKS_LAYOUT,
    RULE_LACKS_STATE,
    RULE_DELETED_FIRST,
    RULE_LACKS_IN_TIME,
    RULE_KEYS_DISAGREE,
    RULE_NO_EVIDENCE,
    RULE_RECORDED, /* not a row: the ledger says that it is broken, and not why */
    RULE_COUNT
};
extern const char *const RULE_NAMES[RULE_COUNT];

enum judgement { JUDGED_WHOLE, JUDGED_DOUBTFUL, JUDGED_BROKEN };

struct reason {
    enum judgement judgement;
    enum rule rule;
    const char *lacks;  /* the role that failed or is missing, or NULL */
    const char *layout; /* the framework that was recognised, or NULL */
    unsigned had, of;   /* how many of the earlier ones had that role */
    const char *file;   /* the name that the role has, or would have had, this time; or NULL */
};

/* What the bare-numbered folders of a directory are, and why. */
enum numbering {
    NUMBERS_ARE_STEPS,
    NUMBERS_REPEAT,
    NUMBERS_MARKED,
    NUMBERS_AT_ONCE,
    NUMBERS_DO_NOT_RISE,
    NUMBERS_LAUNCHED,
    NUMBERING_COUNT
};

struct experiments {
    uint32_t count;
    VEC(struct series *) series; /* in the order of their first saves */
    struct map by_key, slotted;
    struct arena arena;
};

void experiments_free(struct experiments *experiments);
