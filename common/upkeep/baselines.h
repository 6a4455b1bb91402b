/* How many Infs and NaNs a tensor may have without having diverged: as many as when it was first
 * saved, since a mask of -inf and a buffer that is never filled are ordinary. The NaNs' count
 * follows the tensor down as it is filled. */
#pragma once

#include "formats/tensors/non_finite.h"
#include "ledger/history.h"

/* A count that the ledger has yet to get. */
struct baseline {
    char *key; /* ROLE:TENSOR */
    uint64_t count;
    bool of_nans, first;
};

typedef VEC(struct baseline) baselines;

/* Which tensors were saved before a file. */
struct tensor_past {
    struct history *history;
    const struct entry *entry;
    bool role_is_new;
    bool starts_over; /* all before it had diverged, so its NaNs are judged afresh */
    strings names;    /* of the tensors of its role's previous file */
    /* For a new role, such as final.pt, those of the version before. They are read on demand. */
    strings elsewhere;
    bool looked_elsewhere;
};

struct tensor_past tensor_past_of(struct history *history, const struct entry *entry);
void tensor_past_free(struct tensor_past *past);

/* What the tensor may have. It adds to `pending` where `found` sets or lowers that. */
int baselines_allow(baselines *pending, struct tensor_past *past, const char *name,
                    struct non_finite_counts found, struct non_finite_counts *allowed);
/* Whether one of the pending, from the index `from` on, lets a new tensor have NaNs. */
bool baselines_raise_nans(const baselines *pending, size_t from);
/* Takes those counts of NaNs back, for a version that is not sound after all. */
void baselines_withdraw_nans(baselines *pending, size_t from);
void baselines_free(baselines *pending);
