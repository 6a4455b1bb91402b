#include "report/store_status.h"

#include "ledger/best.h"
#include "ledger/last_good.h"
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
    spool_status_free(&status->spools);
}

static void add_notice(const char *text, int64_t time, void *context)
{
    (void)time;
    strings_add(context, text);
}

int store_status_gather(struct store_status *status)
{
    const struct store *store = &status->history->store;
    AUTO_STRINGS strings names = {0};
    VEC_EACH (version, &status->history->versions)
        status->versions += *version && !(*version)->pruned && !(*version)->hidden;
    keeper_notices_read(store, &(uint64_t){clock_wall() - NOTICES_FOR}, add_notice,
                        &status->notices);
    TRY(store_list(store, FOLDER_ASIDE, &names));
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = str_format("%s/" FOLDER_ASIDE "/%s", store->path, *name);
        if (!path)
            return -ENOMEM;
        TRY(strings_add(&status->failed_saves, path));
    }
    TRY(spool_status_gather(status->history, &status->spools));
    TRY(spikes_update(status->history));
    TRY(disk_usage_measure(status->history, &status->usage));
    status->growth = growth_estimate(status->history, &status->usage);
    return 0;
}

static json_t *left_json(struct allowance allowance)
{
    return json_figure(allowance.left == ROOM_UNLIMITED ? NAN : (double)MAX(allowance.left, 0));
}

json_t *store_status_json(const struct store_status *status)
{
    const struct history *history = status->history;
    const struct version *latest = ref_latest(history, 0);
    struct best_measure measure;
    const struct version *best = best_of(history, &measure),
                         *good = last_good_of(history, 0, UINT32_MAX);
    const struct room *room = &status->usage.room;
    json_t *writers = json_array();
    VEC_EACH (writer, &status->fold->alive)
        json_array_append_new(writers, json_pack("{sI so}", "pid", (json_int_t)writer->process.pid,
                                                 "host", json_text(writer->host)));
    return json_pack(
        "{so so si sI so sI sI sI so so ss so so so so sb sb so so so so so}", "directory",
        json_text(history->store.dir_path), "store", json_text(history->store.path), "format",
        (int)history->store.format, "versions", (json_int_t)status->versions, "latest",
        json_ordinal(latest ? latest->number : 0), "raw_bytes", (json_int_t)status->usage.raw,
        "stored_bytes", (json_int_t)status->usage.size.stored, "loose_bytes",
        (json_int_t)status->usage.size.loose_bytes, "free_bytes", left_json(room->bytes),
        "free_inodes", left_json(room->files), "limited_by", ROOM_LIMITS[room->bytes.limit].code,
        "growth_bytes", json_figure(status->growth.bytes), "checkpoints_left",
        json_figure(status->growth.checkpoints_left), "seconds_left",
        json_figure(status->growth.seconds_left), "writers", writers, "keeper",
        keeper_running(&history->store), "needs_recovery", history_awaits_recovery(history),
        "aside", json_texts(&status->failed_saves), "notices", json_texts(&status->notices), "best",
        json_ordinal(best ? best->number : 0), "last_good", json_ordinal(good ? good->number : 0),
        "spools", spool_status_json(&status->spools));
}
