/* ckptsafe status: health, space, live writers and failed saves. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "cli/spool_report.h"
#include "ledger/best.h"
#include "ledger/last_good.h"
#include "ledger/metric_names.h"
#include "ledger/refs.h"
#include "objects/progress_meter.h"
#include "report/live_check.h"
#include "report/store_status.h"
#include "report/version_description.h"
#include "report/version_table.h"
#include "store/keeper_socket.h"

#define NOTICES_SHOWN 5

static void print_space(const struct disk_usage *usage, const struct growth *growth)
{
    AUTO_BUF struct buf rate = {0};
    const struct allowance *room = &usage->room.bytes;
    printf("%-10s %s raw, %s stored", "size", text_size(usage->raw).text,
           text_size(usage->size.stored).text);
    if (usage->raw >= MIB)
        printf(" (%.0f%%)", 100.0 * (double)usage->size.stored / (double)usage->raw);
    if (usage->size.loose_bytes)
        printf("; %s not packed yet, of which %s is shared with live files",
               text_size(usage->size.loose_bytes).text,
               text_size(MIN(usage->size.shared, usage->size.loose_bytes)).text);
    putchar('\n');
    if (room->left < ROOM_UNLIMITED)
        say("%-10s %s%s%s", "free", text_size(MAX(room->left, 0)).text,
            room->limit == ROOM_OF_DISK ? "" : ", by ",
            room->limit == ROOM_OF_DISK ? "" : ROOM_LIMITS[room->limit].text);
    growth_put(&rate, growth);
    if (rate.length)
        say("%-10s %s", "growth", rate.data);
}

static void print_choices(const struct history *history)
{
    AUTO_BUF struct buf text = {0};
    struct best_measure measure;
    const struct version *live = descent_live_save(history, 0), *best = best_of(history, &measure),
                         *good = last_good_of(history, 0, UINT32_MAX);
    if (best)
        say("%-10s %s, with %s %g (%s)", "best", version_label(best).text, measure.name,
            version_metric_value(best, measure.name), metric_direction_text(measure.direction));
    if (live && version_is_past_spike(live)) {
        spike_put(&text, live->spike);
        say("%-10s %s", "spike", buf_text(&text));
    }
    if (good && version_is_suspect(live))
        say("%-10s %s", "last good", version_label(good).text);
}

static void print_check(const struct history *history, const check_failures *failures)
{
    const struct version *live = descent_live_save(history, 0);
    VEC_EACH (failure, failures)
        say("%-10s %s; %s", "FAILED", failure->text, failure->cure);
    if (!failures->count && !live)
        say("%-10s %s", "check", "nothing has been saved yet");
    else if (!failures->count)
        say("%-10s %s is whole, %s and past no spike", "check", version_label(live).text,
            live->finite == FINITE_UNREADABLE || !live->finite ? "has no numbers that can be read"
                                                               : "finite");
}

static void print_status(const struct store_status *status)
{
    const struct history *history = status->history;
    const struct version *latest = ref_latest(history, 0);
    say("%-10s %s", "directory", history->store.dir_path);
    say("%-10s %zu", "versions", status->versions);
    if (latest)
        say("%-10s %s, %s ago%s", "latest", version_label(latest).text,
            version_table_age(latest->time).text,
            latest->finite == FINITE_NO         ? ", NOT FINITE"
            : latest->finite == FINITE_OLD_NANS ? ", with only the NaNs that it had from the start"
                                                : "");
    print_choices(history);
    print_space(&status->usage, &status->growth);
    if (status->fold->alive.count)
        say("%-10s %zu alive, such as process %u on %s%s", "writers", status->fold->alive.count,
            status->fold->alive.items[0].process.pid, status->fold->alive.items[0].host,
            status->fold->open_events ? "; a checkpoint is open" : "");
    say("%-10s %s", "keeper", keeper_running(&history->store) ? "running" : "idle");
    spool_report_print(&status->spools);
    if (history_awaits_recovery(history))
        say("%-10s %s", "attention",
            "the last save or rollback is incomplete; `ckptsafe recover`, or the next protected "
            "run, mends it");
    if (history->lost_segments)
        say("%-10s %s", "attention", "a part of the ledger is lost; see `ckptsafe verify`");
    VEC_EACH (path, &status->failed_saves)
        say("%-10s %s", "set aside", *path);
    for (size_t i = status->notices.count - MIN(status->notices.count, NOTICES_SHOWN);
         i < status->notices.count; i++)
        say("%-10s %s", "notice", status->notices.items[i]);
}

static int run_status(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FOLD struct fold fold = {.scan = SCAN_PRESENT, .prompt = true};
    lookup_await_spools(flag_value(call, "check") ? AWAIT_ENDED : AWAIT_NONE);
    int found = lookup_experiment_by_fold(call->dir, &fold, &history, call->why);
    if (found < 0)
        return history || flag_value(call, "check") ? found
                                                    : spool_report_without_store(call, found);
    CLEANUP(check_failures_free) check_failures failures = {0};
    bool check = flag_value(call, "check");
    struct meter meter;
    int result = check ? live_check_run(history, meter_start(&meter, "checking", 0), &failures) : 0;
    if (check)
        meter_end(&meter);
    CLEANUP(store_status_free) struct store_status status = {.history = history, .fold = &fold};
    if (result < 0 || (result = store_status_gather(&status)) < 0)
        return problem_with(call->why, result, "cannot read the store");
    if (call->json) {
        json_t *report = store_status_json(&status);
        json_object_set_new(report, "check", check ? check_failures_json(&failures) : json_null());
        TRY(print_json(report, call->why));
    } else {
        print_status(&status);
        if (check)
            print_check(history, &failures);
    }
    return failures.count ? EXIT_FAILED : EXIT_FINE;
}

const struct command COMMAND_STATUS = {
    .name = "status",
    .summary = "show health, space, live writers and failed saves",
    .details =
        "Shows the latest version, raw against stored size, the growth per checkpoint and\n"
        "when room runs out, who is writing, where failed saves were set aside, and the "
        "keeper's\nrecent warnings. With --check it also reads the live checkpoint, and "
        "exits with 1 "
        "if that is\ndamaged, broken, not finite or past a spike.\n\n"
        "It also shows what waits in spools, here and on other hosts. Only --check waits for "
        "a drain.",
    .flags =
        (const struct flag[]){{"check", NULL, "fail unless the live checkpoint is good", 0}, {0}},
    .reports = true,
    .run = run_status,
};
