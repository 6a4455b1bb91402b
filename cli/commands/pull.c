/* ckptsafe pull: history from a remote. */
#include "remote/pull.h"

#include "cli/history_lookup.h"
#include "cli/transfer_report.h"

/* Its store, if it has one, knows of spools other than the one that is set. */
static int drain_first(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FREE char *dir = realpath(call->dir, NULL);
    lookup_await_spools(AWAIT_ALL);
    return dir && store_exists(dir) ? lookup_history(dir, &history, call->why)
                                    : lookup_drain_into(call->dir, call->why);
}

static int run_pull(const struct invocation *call)
{
    AUTO_TRANSFER struct transfer transfer = TRANSFER_WITH(call->arguments[0], call->why);
    if (!*transfer.remote)
        return invocation_refuse(call, "REMOTE is empty");
    CLEANUP(pull_free) struct pull pull = {.transfer = &transfer};
    struct version *version = NULL;
    TRY(drain_first(call));
    TRY(pull_prepare(&pull, call->dir));
    if (call->count > 1)
        TRY(lookup_version(pull.theirs, call->arguments[1], &version, call->why));
    TRY(pull_fetch(&pull, version));
    return transfer_report_print(call, "pulled", &transfer);
}

const struct command COMMAND_PULL = {
    .name = "pull",
    .arguments = "REMOTE [REF]",
    .summary = "fetch history from an rclone remote",
    .details =
        "Makes the directory and its store if need be, and changes no live file: follow it with\n"
        "`ckptsafe rollback latest`. With a REF it fetches the list of all versions but only\n"
        "the data of that one. A pull that is cut goes on from there the next time. It\n"
        "refuses a history that has diverged from this one.",
    .least = 1,
    .most = 2,
    .reports = true,
    .run = run_pull,
};
