/* Why sets/ concluded what it did, as data, and the same in words. */
#pragma once

#include "ledger/facts.h"
#include "sys/containers/buf.h"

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

struct wording {
    const char *name; /* for JSON */
    const char *text;
};

extern const struct wording BONDS[BOND_COUNT], NEEDS[NEED_COUNT], TIES[TIE_COUNT],
    NUMBERINGS[NUMBERING_COUNT];
