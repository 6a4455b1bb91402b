/* ckptsafe fork */
#include "cli/invocation.h"

static int run_fork(const struct invocation *call)
{
    return invocation_refuse(call, "fork is not built yet");
}

const struct command COMMAND_FORK = {
    .name = "fork",
    .arguments = "REF DIR",
    .summary = "start a new directory at a version, with the history up to it",
    .details = "Not built yet.",
    .least = 2,
    .most = 2,
    .reports = true,
    .run = run_fork,
};
