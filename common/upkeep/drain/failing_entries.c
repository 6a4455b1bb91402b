#include "upkeep/drain/failing_entries.h"

#include "spool/drainer.h"
#include "spool/owners.h"
#include "store/problem.h"
#include "upkeep/drain/stale_entries.h"

typedef VEC(struct spool_entry) entries;

static bool is_held_up(const struct spool_entry *entry, const entries *failing)
{
    VEC_EACH (earlier, failing)
        if (earlier->error && spool_entry_concerns(earlier, entry->dir, NULL))
            return true;
    return false;
}

static int gather(struct spool *spool, const char *dir, entries *list, struct arena *texts)
{
    SPOOL_LOCKED(spool, false);
    list->count = 0;
    VEC_EACH (entry, &spool->queue->entries)
        if ((entry->error && (!dir || spool_entry_concerns(entry, dir, NULL))) ||
            is_held_up(entry, list)) {
            TRY(VEC_PUSH(list, *entry));
            TRY(spool_entry_keep(VEC_LAST(list), texts));
        }
    return 0;
}

static int check_owners_have_ended(const struct spool *spool, const entries *list, struct buf *why)
{
    VEC_EACH (entry, list)
        if (owner_is_alive(spool, entry->owner)) {
            problem_say(why, "nothing was set aside: process %u is still saving to '%s'",
                        owner_process(entry).pid, entry->dir);
            return problem_hint(why, "end it first");
        }
    return 0;
}

/* The last goes first: after a kill, no deletion is left to land without the save before it. */
static int set_aside(struct spool *spool, int claim, const entries *list)
{
    for (size_t i = list->count; i-- > 0;) {
        AUTO_DRAIN_TURN struct drain_turn turn = {spool, claim, list->items[i],
                                                  .store = STORE_CLOSED};
        owner_become(spool, turn.entry.owner, &turn.launch); /* for the place of its store */
        TRY(stale_entry_set_aside(&turn, "`ckptsafe drain --set-aside` has given it up"));
    }
    return 0;
}

int failing_entries_set_aside(struct spool *spool, const char *dir, struct buf *why)
{
    AUTO_VEC entries list = {0};
    AUTO_ARENA struct arena texts = {0};
    if (gather(spool, dir, &list, &texts) == 0) /* so that a refusal leaves the drainer alone */
        TRY(check_owners_have_ended(spool, &list, why));
    AUTO_CLOSE int claim = drainer_displace(spool);
    int result = claim < 0 ? claim : gather(spool, dir, &list, &texts);
    if (result == 0)
        TRY(check_owners_have_ended(spool, &list, why));
    if (result < 0 || (result = set_aside(spool, claim, &list)) < 0)
        return problem_with(why, result, "cannot set aside what fails in the spool in '%s'",
                            spool->dir);
    return 0;
}
