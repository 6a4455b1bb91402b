/* Where a run that has gone bad goes back to, and the rollback that takes it there.
 *
 * It goes to its last good version. If it then goes bad again without a good checkpoint beyond the
 * furthest that it had, that version may hold the cause already. So each such time it goes back
 * from where it last began: by one good version, then by two, by four, and so on. */
#pragma once

#include "rollback/rollback_request.h"
#include "upkeep/heal/run_watch.h"

struct heal_step {
    struct bad_save bad;
    uint32_t target;
    uint32_t furthest; /* of the good versions that any attempt has had */
    uint32_t stride;   /* 0 if `target` is the last good one */
};

typedef VEC(struct heal_step) heal_steps;

/* Adds the step for `bad` to those that were taken before. It changes no file. */
int heal_steps_add(heal_steps *steps, struct bad_save bad, struct buf *why);
/* Rolls back, never while a writer of that experiment is alive. The caller frees `request`, which
 * is zeroed. Returns 0 with no plan in it if that was done along with a neighbouring directory. */
int heal_step_take(const struct heal_step *step, struct rollback_request *request, struct buf *why);
