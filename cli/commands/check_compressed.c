/* ckptsafe check-compressed: what the shim runs before a compressed file replaces a good one. */
#include "cli/invocation.h"
#include "save/compressed_save.h"

static int run_check_compressed(const struct invocation *call)
{
    return compressed_save_check(call->arguments[0], call->arguments[1]);
}

const struct command COMMAND_CHECK_COMPRESSED = {
    .name = "check-compressed",
    .arguments = "FILE TARGET",
    .details = "Tells by its exit status whether FILE may replace TARGET. The shim runs it.",
    .least = 2,
    .most = 2,
    .run = run_check_compressed,
};
