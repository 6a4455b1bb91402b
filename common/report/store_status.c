#include "report/store_status.h"

#include "ledger/refs.h"
#include "store/keeper_notices.h"
#include "store/keeper_socket.h"
#include "sys/clock.h"

#include <math.h>

#define NOTICES_FOR (7 * 24 * 3600 * SECOND)

void store_status_free(struct store_status *status)
{
    strings_free(&status->failed_saves);
    strings_free(&status->notices);
}

static void add_notice(const char *text, int64_t time, void *context)
{
    if (clock_age(time) < NOTICES_FOR)
        strings_add(context, text);
}

int store_status_gather(struct store_status *status)
{
    const struct store *store = &status->history->store;
    AUTO_STRINGS strings names = {0};
    VEC_EACH (version, &status->history->versions)
        status->versions += *version && !(*version)->pruned && !(*version)->hidden;
    keeper_notices_read(store, &(uint64_t){0}, add_notice, &status->notices);
    TRY(store_list(store, FOLDER_ASIDE, &names));
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = str_format("%s/" FOLDER_ASIDE "/%s", store->path, *name);
        if (!path)
            return -ENOMEM;
        TRY(strings_add(&status->failed_saves, path));
    }
    return disk_usage_measure(status->history, &status->usage);
}

json_t *store_status_json(const struct store_status *status)
{
    const struct history *history = status->history;
    const struct version *latest = ref_latest(history, 0);
    json_t *writers = json_array();
    VEC_EACH (writer, &status->fold->alive)
        json_array_append_new(writers, json_pack("{sI so}", "pid", (json_int_t)writer->process.pid,
                                                 "host", json_text(writer->host)));
    return json_pack(
        "{so so si sI so sI sI sI so so sb sb so so}", "directory",
        json_text(history->store.dir_path), "store", json_text(history->store.path), "format",
        STORE_FORMAT, "versions", (json_int_t)status->versions, "latest",
        json_ordinal(latest ? latest->number : 0), "raw_bytes", (json_int_t)status->usage.raw,
        "stored_bytes", (json_int_t)status->usage.stored, "loose_bytes",
        (json_int_t)status->usage.loose_bytes, "free_bytes",
        json_figure(status->usage.free == UINT64_MAX ? NAN : (double)status->usage.free), "writers",
        writers, "keeper", keeper_running(&history->store), "needs_recovery",
        history_awaits_recovery(history), "aside", json_texts(&status->failed_saves), "notices",
        json_texts(&status->notices));
}
