/* ckptsafe pack: the keeper's slow work, now. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "objects/progress_meter.h"
#include "report/space/disk_usage.h"
#include "sys/notice.h"
#include "sys/text.h"
#include "upkeep/upkeep.h"

static int run_pack(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    struct disk_usage usage = {0};
    TRY(lookup_current_history(call->dir, SCAN_PRESENT, &history, call->why));
    struct meter meter;
    AUTO_UPKEEP struct upkeep upkeep = {.pace = meter_start(&meter, "checking and packing", 0)};
    int result = upkeep_pack(history, &upkeep);
    meter_end(&meter);
    if (result < 0 || (result = disk_usage_measure(history, &usage)) < 0)
        return problem_with(call->why, result, "cannot pack the history of '%s'",
                            history->store.dir_path);
    if (call->json) {
        TRY(print_json(json_pack("{sI sI sI sI}", "packed", (json_int_t)upkeep.packing.packed,
                                 "left_loose", (json_int_t)upkeep.packing.left_loose, "raw_bytes",
                                 (json_int_t)usage.raw, "stored_bytes",
                                 (json_int_t)usage.size.stored),
                       call->why));
        return upkeep.packing.failed ? EXIT_FAILED : EXIT_FINE;
    }
    if (upkeep.pruned.count || upkeep.lost_optimizer.count)
        say("pruned %zu version%s, and dropped the optimizer state of %zu", upkeep.pruned.count,
            plural(upkeep.pruned.count), upkeep.lost_optimizer.count);
    say("packed %zu file%s; history is %s raw, %s stored", upkeep.packing.packed,
        plural(upkeep.packing.packed), text_size(usage.raw).text,
        text_size(usage.size.stored).text);
    if (upkeep.packing.left_loose > upkeep.packing.failed)
        notice(NOTICE_WARNING,
               "%zu stay unpacked, for want of room or of permission, and an unprotected overwrite "
               "would damage them",
               upkeep.packing.left_loose - upkeep.packing.failed);
    return upkeep.packing.failed ? problem_hint(call->why, "see `ckptsafe verify`") : EXIT_FINE;
}

const struct command COMMAND_PACK = {
    .name = "pack",
    .summary = "compress history now, and make it independent of the live files",
    .details = "Does now what the keeper does in the background: checks new versions for NaNs,\n"
               "applies the stored policy, and packs. Returns when all is packed.",
    .reports = true,
    .run = run_pack,
};
