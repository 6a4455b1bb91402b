/* Why sets/ concluded what it did, as data, and the same in words. */
#pragma once

#include "sys/containers/buf.h"

/* The rows of the verdict table in verdict.c, the first to fit first. */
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

/* A clause: "it lacks 'optimizer.pt', which ...". */
void reason_put(struct buf *out, const struct reason *reason);

/* Why a role is in its group, or in none with others. */
enum bond {
    BOND_ALONE,
    BOND_OUTPUT,
    BOND_AFTER_PAUSE,
    BOND_APPENDED,
    BOND_COPY,
    BOND_EVERYTHING,
    BOND_POINTER,
    BOND_DECLARED,
    BOND_STEP_FOLDER,
    BOND_NUMBER,
    BOND_SHARD,
    BOND_REWRITTEN,
    BOND_STATE,
    BOND_SIDECAR,
    BOND_COUNT
};

/* Why a group must have a member. */
enum need { NEED_NONE, NEED_HABIT, NEED_STATE, NEED_LAYOUT, NEED_DECLARED, NEED_COUNT };

/* Why a role is in its experiment. */
enum tie {
    TIE_FIRST,
    TIE_OWN_FOLDER,
    TIE_INTERLEAVED,
    TIE_SAVED_WITH,
    TIE_RANKS,
    TIE_CHILDREN,
    TIE_RESUMED,
    TIE_COUNT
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

struct wording {
    const char *name; /* for JSON */
    const char *text;
};

extern const struct wording BONDS[BOND_COUNT], NEEDS[NEED_COUNT], TIES[TIE_COUNT],
    NUMBERINGS[NUMBERING_COUNT];
