#include "ledger/refs.h"
#include "report/version_description.h"
#include "report/version_table.h"
#include "store/keeper_contact.h"
#include "sys/clock.h"
#include "sys/path.h"
#include "upkeep/upkeep.h"

#include <math.h>

#define NOTICES_SHOWN 5
#define NOTICES_FOR (7 * 24 * 3600 * SECOND)

struct status {
    const struct history *history;
    struct fold fold;
    struct usage usage;
    size_t versions;
    strings aside, notices;
};

static void status_free(struct status *status)
{
    fold_free(&status->fold);
    strings_free(&status->aside);
    strings_free(&status->notices);
}

static void add_notice(const char *text, int64_t time, void *context)
{
    if (clock_age(time) < NOTICES_FOR)
        strings_add(context, text);
}

static int gather(struct status *status)
{
    const struct store *store = &status->history->store;
    AUTO_STRINGS strings names = {0};
    VEC_EACH (version, &status->history->versions)
        status->versions += *version && !(*version)->pruned && !(*version)->hidden;
    notices_read(store, &(uint64_t){0}, add_notice, &status->notices);
    TRY(store_list(store, FOLDER_ASIDE, &names));
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = str_format("%s/" FOLDER_ASIDE "/%s", store->path, *name);
        TRY(path ? strings_add(&status->aside, path) : -ENOMEM);
    }
    return history_usage(status->history, &status->usage);
}

static json_t *status_json(const struct status *status)
{
    const struct history *history = status->history;
    const struct version *latest = ref_latest(history, 0);
    json_t *writers = json_array();
    VEC_EACH (writer, &status->fold.alive)
        json_array_append_new(writers, json_pack("{sI so}", "pid", (json_int_t)writer->process.pid,
                                                 "host", json_text(writer->host)));
    return json_pack(
        "{so so si sI so sI sI sI so so sb sb so so}", "directory",
        json_text(history->store.dir_path), "store", json_text(history->store.path), "format",
        STORE_FORMAT, "versions", (json_int_t)status->versions, "latest",
        json_figure(latest ? latest->number : NAN), "raw_bytes", (json_int_t)status->usage.raw,
        "stored_bytes", (json_int_t)status->usage.stored, "loose_bytes",
        (json_int_t)status->usage.loose_bytes, "free_bytes",
        json_figure(status->usage.free == UINT64_MAX ? NAN : (double)status->usage.free), "writers",
        writers, "keeper", keeper_running(&history->store), "needs_recovery",
        history_awaits_recovery(history), "aside", json_texts(&status->aside), "notices",
        json_texts(&status->notices));
}

static void print_space(const struct usage *usage)
{
    printf("%-10s %s raw, %s stored", "size", text_size(usage->raw).text,
           text_size(usage->stored).text);
    if (usage->raw >= MIB)
        printf(" (%.0f%%)", 100.0 * (double)usage->stored / (double)usage->raw);
    if (usage->loose_bytes)
        printf("; %s not packed yet, of which %s is shared with live files",
               text_size(usage->loose_bytes).text,
               text_size(MIN(usage->shared, usage->loose_bytes)).text);
    putchar('\n');
    if (usage->free != UINT64_MAX)
        say("%-10s %s", "free", text_size(usage->free).text);
}

static void print_status(const struct status *status)
{
    const struct history *history = status->history;
    const struct version *latest = ref_latest(history, 0);
    say("%-10s %s", "directory", history->store.dir_path);
    say("%-10s %zu", "versions", status->versions);
    if (latest)
        say("%-10s %s, %s ago%s", "latest", version_label(latest).text,
            table_age(latest->time).text, latest->finite == FINITE_NO ? ", NOT FINITE" : "");
    print_space(&status->usage);
    if (status->fold.alive.count)
        say("%-10s %zu alive, such as process %u on %s%s", "writers", status->fold.alive.count,
            status->fold.alive.items[0].process.pid, status->fold.alive.items[0].host,
            status->fold.open_events ? "; a checkpoint is open" : "");
    say("%-10s %s", "keeper", keeper_running(&history->store) ? "running" : "idle");
    if (history_awaits_recovery(history))
        say("%-10s %s", "attention",
            "the last save or rollback is incomplete; `ckptsafe recover`, or the next protected "
            "run, mends it");
    if (history->lost_segments)
        say("%-10s %s", "attention", "a part of the ledger is lost; see `ckptsafe verify`");
    VEC_EACH (path, &status->aside)
        say("%-10s %s", "set aside", *path);
    for (size_t i = status->notices.count - MIN(status->notices.count, NOTICES_SHOWN);
         i < status->notices.count; i++)
        say("%-10s %s", "notice", status->notices.items[i]);
}

static int run_status(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    CLEANUP(status_free) struct status status = {.fold = {.scan = SCAN_PRESENT, .prompt = true}};
    AUTO_FREE char *scope = NULL;
    AUTO_FREE char *above = find_directory_above(call->dir, &scope);
    if (open_unfolded(above ? above : call->dir, &history) ||
        fold_or_warn(&history, &status.fold) ||
        (above && choose_experiment(history, call->dir, scope)))
        return EXIT_FAILED;
    status.history = history;
    int result = gather(&status);
    if (result < 0)
        return fail_with(result, "cannot read the store");
    if (call->json)
        return json_print(status_json(&status));
    print_status(&status);
    return EXIT_FINE;
}

const struct command COMMAND_STATUS = {
    .name = "status",
    .summary = "show health, space, live writers and failed saves",
    .details = "Shows the latest version, raw against stored size, who is writing, where failed "
               "saves\nwere set aside, and the keeper's recent warnings.",
    .reports = true,
    .run = run_status,
};
