#include "fold/directory_scan.h"
#include "ledger/record_reading.h"
#include "ledger/refs.h"
#include "report/version_description.h"

#include <math.h>

static bool read_figure(const struct invocation *call, const char *name, double *value)
{
    const char *text = flag_value(call, name);
    if (!text || ref_parse_number(text, value))
        return true;
    fail_usage(call, "--%s '%s': expected a number", name, text);
    return false;
}

static int open_or_start(const char *given, struct history **history)
{
    AUTO_FREE char *dir = realpath(given, NULL);
    return dir && !store_exists(dir) && directory_has_checkpoints(dir)
               ? open_directory(dir, true, history)
               : open_unfolded(given, history);
}

static int run_commit(const struct invocation *call)
{
    double epoch = NAN, step = NAN;
    AUTO_HISTORY struct history *history = NULL;
    if (!read_figure(call, "epoch", &epoch) || !read_figure(call, "step", &step))
        return EXIT_USAGE;
    if (open_or_start(call->dir, &history) || lock_history(history))
        return EXIT_FAILED;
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
    if (result < 0)
        return fail_with(result, "cannot commit");
    if (!version)
        return fail("'%s' holds no checkpoint to commit", history->store.dir_path);
    if (call->json)
        return json_print(json_pack("{sI sb}", "version", (json_int_t)version->number, "new",
                                    version->number > before));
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
    .flags =
        (const struct flag[]){{"epoch", "N", "its epoch", 0}, {"step", "N", "its step", 0}, {0}},
    .reports = true,
    .run = run_commit,
};
