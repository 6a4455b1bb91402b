/* ckptsafe drain: waits until what is in the spool is in its place. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "spool/spool_notices.h"
#include "store/settings.h"
#include "upkeep/drain/store_spools.h"

static int drain_whole_spool(const char *dir, struct buf *why)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    struct backlog left = {0};
    int result = spool_open(dir, false, &spool);
    if (result < 0)
        return result == -ENOENT
                   ? 0
                   : problem_say(why, "'%s' cannot be a spool: %s", dir, spool_strerror(result));
    result = drainer_await(&spool, (struct drain_goal){0}, &left);
    spool_notices_pass_on(&spool);
    return result < 0 ? store_spools_problem(&spool, &left, result, why) : 0;
}

static int run_drain(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    if (settings()->spool)
        return drain_whole_spool(settings()->spool, call->why);
    lookup_await_spools(AWAIT_ALL);
    return lookup_history(call->dir, &history, call->why);
}

const struct command COMMAND_DRAIN = {
    .name = "drain",
    .summary = "wait until the saves in the spool are in their places",
    .details = "Waits until all that is in this host's spool has drained.",
    .run = run_drain,
};
