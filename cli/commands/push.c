/* ckptsafe push: history to a remote. */
#include "remote/push.h"

#include "cli/history_lookup.h"
#include "cli/transfer_report.h"
#include "fold/history_access.h"

static int run_push(const struct invocation *call)
{
    AUTO_TRANSFER struct transfer transfer = TRANSFER_WITH(call->arguments[0], call->why);
    if (!*transfer.remote)
        return invocation_refuse(call, "REMOTE is empty");
    lookup_await_spools(AWAIT_ALL);
    /* The keeper pushes what has drained, even if the rest cannot. */
    TRY((flag_value(call, "automatic") ? history_access_current : lookup_current_history)(
        call->dir, SCAN_FOR_NEW_WRITERS, &transfer.history, call->why));
    TRY(push_history(&transfer));
    return transfer_report_print(call, "pushed", &transfer);
}

const struct command COMMAND_PUSH = {
    .name = "push",
    .arguments = "REMOTE",
    .summary = "copy history to an rclone remote",
    .details =
        "REMOTE is what rclone takes: a folder, or name:path. Packs first, then sends what the\n"
        "remote lacks and removes there what was pruned here. A push that is cut leaves the\n"
        "remote usable, and the next goes on from there. It refuses a remote that has\n"
        "versions which this history lacks.",
    .least = 1,
    .most = 1,
    .flags = (const struct flag[]){{"automatic", NULL, NULL, 0}, {0}},
    .reports = true,
    .run = run_push,
};
