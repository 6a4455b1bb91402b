/* ckptsafe report */
#include "cli/invocation.h"

static int run_report(const struct invocation *call)
{
    return invocation_refuse(call, "report is not built yet");
}

const struct command COMMAND_REPORT = {
    .name = "report",
    .arguments = "-o FILE.html",
    .summary = "write the run as one self-contained page",
    .details = "Not built yet.",
    .least = 0,
    .most = 0,
    .reports = true,
    .run = run_report,
};
