/* ckptsafe commit: a version of the files as they are now. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/directory_scan.h"
#include "fold/evidence/experiment_index.h"
#include "fold/history_access.h"
#include "ledger/record_writing.h"
#include "ledger/refs.h"
#include "report/version_description.h"

#include <math.h>

static int read_figure(const struct invocation *call, const char *name, double *value)
{
    const char *text = flag_value(call, name);
    if (!text || ref_parse_number(text, value))
        return 0;
    return invocation_refuse(call, "--%s '%s': expected a number", name, text);
}

static int open_or_start(const char *given, struct history **history, struct buf *why)
{
    AUTO_FREE char *dir = realpath(given, NULL);
    if (dir && !store_exists(dir) && directory_has_checkpoints(dir))
        TRY(lookup_drain_into(dir, why));
    return dir && !store_exists(dir) && directory_has_checkpoints(dir)
               ? history_access_open(dir, true, history, why)
               : lookup_history(given, history, why);
}

static int accept_live_save(struct history *history)
{
    TRY(experiments_update(history));
    const struct version *live = descent_live_save(history, 0);
    if (!live)
        return 0;
    TRY(stage_accepted(history, live->number));
    return history_commit(history);
}

static int run_commit(const struct invocation *call)
{
    double epoch = NAN, step = NAN;
    AUTO_HISTORY struct history *history = NULL;
    TRY(read_figure(call, "epoch", &epoch));
    TRY(read_figure(call, "step", &step));
    lookup_await_spools(AWAIT_ALL);
    TRY(open_or_start(call->dir, &history, call->why));
    TRY(history_access_lock(history, call->why));
    uint32_t before = history_count(history);
    AUTO_FOLD struct fold fold = {.scan = SCAN_ALL, .force = true};
    int result = fold_locked(history, &fold);
    struct version *version = history_kept(history, history_count(history));
    if (result == 0 && version && !(isnan(epoch) && isnan(step))) {
        struct progress progress = version->progress;
        progress.epoch = isnan(epoch) ? progress.epoch : epoch;
        progress.step = isnan(step) ? progress.step : step;
        if ((result = stage_progress(history, version->number, &progress)) == 0)
            result = history_commit(history);
    }
    if (result == 0 && flag_value(call, "no-spike"))
        result = accept_live_save(history);
    if (result < 0)
        return problem_with(call->why, result, "cannot commit");
    if (!version)
        return problem_say(call->why, "'%s' holds no checkpoint to commit",
                           history->store.dir_path);
    if (call->json)
        return print_json(json_pack("{sI sb}", "version", (json_int_t)version->number, "new",
                                    version->number > before),
                          call->why);
    say(version->number > before ? "committed %s" : "nothing new: the files are those of %s",
        version_label(version).text);
    return EXIT_FINE;
}

const struct command COMMAND_COMMIT = {
    .name = "commit",
    .summary = "make a version of the files as they are now",
    .details = "Ends any open checkpoint now, and takes in the checkpoint files that were "
               "written\nunprotected. --epoch and --step label the newest version, whatever its "
               "files say.",
    .flags = (const struct flag[]){{"epoch", "N", "its epoch", 0},
                                   {"step", "N", "its step", 0},
                                   {"no-spike", NULL,
                                    "take its loss and weights for the run's new normal", 0},
                                   {0}},
    .reports = true,
    .run = run_commit,
};
