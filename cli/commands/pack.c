#include "report/version_description.h"
#include "sys/notice.h"
#include "upkeep/upkeep.h"

static int run_pack(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    struct usage usage = {0};
    if (open_history(call->dir, SCAN_PRESENT, &history))
        return EXIT_FAILED;
    struct meter meter;
    struct upkeep upkeep = {.pace = meter_start(&meter, "checking and packing", 0)};
    int result = history_pack(history, &upkeep);
    meter_end(&meter);
    VEC_FREE(&upkeep.pruned);
    if (result < 0 || (result = history_usage(history, &usage)) < 0)
        return fail_with(result, "cannot pack the history of '%s'", history->store.dir_path);
    if (call->json)
        return json_print(json_pack("{sI sI sI sI}", "packed", (json_int_t)upkeep.packed,
                                    "left_loose", (json_int_t)upkeep.left_loose, "raw_bytes",
                                    (json_int_t)usage.raw, "stored_bytes",
                                    (json_int_t)usage.stored)) ||
               upkeep.failed;
    say("packed %zu file%s; history is %s raw, %s stored", upkeep.packed, plural(upkeep.packed),
        text_size(usage.raw).text, text_size(usage.stored).text);
    if (upkeep.left_loose > upkeep.failed)
        notice(NOTICE_WARNING,
               "%zu stay unpacked, for want of room or of permission, and an unprotected overwrite "
               "would damage them",
               upkeep.left_loose - upkeep.failed);
    return upkeep.failed ? hint("see `ckptsafe verify`") : EXIT_FINE;
}

const struct command COMMAND_PACK = {
    .name = "pack",
    .summary = "compress history now, and make it independent of the live files",
    .details = "Does now what the keeper does in the background: checks new versions for NaNs "
               "and\npacks them. Returns when all is packed.",
    .reports = true,
    .run = run_pack,
};
