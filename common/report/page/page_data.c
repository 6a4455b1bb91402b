#include "report/page/page_data.h"

#include "fold/live_files.h"
#include "ledger/best.h"
#include "ledger/descent.h"
#include "ledger/last_good.h"
#include "report/page/layer_view.h"
#include "report/page/page_versions.h"
#include "report/space/disk_usage.h"
#include "report/version_description.h"
#include "sys/clock.h"
#include "sys/path.h"
#include "sys/text.h"
#include "upkeep/bad_checkpoints.h"

/* Of a sweep, only the experiments that were saved to last have their layers read. */
#define LAYER_VIEWS_MAX 8

/* One word for a shell, which can be copied from a page even if its bytes cannot be shown. */
static void put_word(struct buf *out, const char *text)
{
    AUTO_BUF struct buf escaped = {0};
    text_escape(&escaped, text);
    if (str_equal(buf_text(&escaped), text)) {
        text_quote(out, text);
        return;
    }
    buf_puts(out, "$'");
    for (const char *at = buf_text(&escaped); *at; at++)
        buf_printf(out, "%s%c", *at == '\'' ? "\\" : "", *at);
    buf_puts(out, "'");
}

/* How a command about this directory begins. */
static json_t *command_json(const char *dir)
{
    AUTO_BUF struct buf command = {0};
    if (settings()->store) {
        buf_puts(&command, "CKPTSAFE_STORE=");
        put_word(&command, settings()->store);
        buf_puts(&command, " ");
    }
    buf_puts(&command, "ckptsafe -C ");
    put_word(&command, dir);
    return command.error ? NULL : json_text(buf_text(&command));
}

static uint32_t number_of(const struct version *version)
{
    return version ? version->number : 0;
}

/* What `best` goes by, and why it names no version if it does not. */
static json_t *measure_json(const struct history *history, uint32_t experiment, uint32_t *best)
{
    struct best_measure measure;
    AUTO_BUF struct buf why = {0};
    AUTO_VEC version_numbers found = {0};
    int result = best_measure_choose(history, experiment, NULL, &measure, &why);
    if (result == -ENOMEM ||
        (result == 0 && best_versions(history, experiment, &measure, 1, &found) < 0))
        return NULL;
    *best = found.count ? found.items[0] : 0;
    const char *direction = measure.direction < 0 ? "min" : "max";
    return json_pack("{so so so so}", "name", json_text(measure.name), "direction",
                     json_text(result == 0 ? direction : NULL), "reason", json_text(measure.reason),
                     "problem", json_text(result == 0 ? NULL : buf_text(&why)));
}

/* Where there is only one, `experiment` is 0, as it is for the REFs. */
static json_t *experiment_json(struct history *history, const struct version *newest,
                               uint32_t experiment, bool with_layers)
{
    const struct version *live = descent_live_save(history, experiment);
    uint32_t landmarks[] = {number_of(live),
                            number_of(last_good_of(history, experiment, UINT32_MAX)), 0};
    json_t *measure = measure_json(history, experiment, &landmarks[2]);
    version_numbers wanted = {landmarks, COUNT_OF(landmarks), 0};
    return json_pack("{so so so sb so so so so so}", "line", json_ordinal(newest->experiment),
                     "health", json_text(live ? page_health_of(live) : NULL), "live",
                     json_ordinal(landmarks[0]), "live_files_differ",
                     !newest->followed && !live_holds_version(history, newest), "last_good",
                     json_ordinal(landmarks[1]), "best", json_ordinal(landmarks[2]), "metric",
                     measure, "origin", live ? version_origin_json(live) : json_null(), "layers",
                     with_layers ? layer_view_json(history, experiment, &wanted) : json_null());
}

typedef VEC(const struct version *) version_list;

/* The newest version of each experiment, newest first. Files that no protected run has touched
 * count as one only if there is no other. */
static int list_newest(const struct history *history, version_list *list)
{
    const struct version *of_none = NULL;
    for (uint32_t number = history_count(history); number; number--) {
        const struct version *version = history_version(history, number);
        if (!version || version->hidden || version->followed)
            continue;
        if (version->experiment)
            TRY(VEC_PUSH(list, version));
        else
            of_none = version;
    }
    return of_none && !list->count ? VEC_PUSH(list, of_none) : 0;
}

static json_t *experiments_json(struct history *history)
{
    AUTO_VEC version_list newest = {0};
    json_t *list = list_newest(history, &newest) < 0 ? NULL : json_array();
    for (size_t i = 0; list && i < newest.count; i++) {
        uint32_t experiment = newest.count > 1 ? newest.items[i]->experiment : 0;
        json_t *one = experiment_json(history, newest.items[i], experiment, i < LAYER_VIEWS_MAX);
        if (json_array_append_new(list, one) < 0)
            json_decref(TAKE(list, NULL));
    }
    return list;
}

static json_t *tags_json(const struct history *history)
{
    json_t *list = json_array();
    VEC_EACH (tag, &history->tags)
        if (tag->version)
            json_array_append_new(list, json_pack("{so so}", "name", json_text(tag->name),
                                                  "version", json_ordinal(tag->version)));
    return list;
}

static json_t *space_json(struct history *history)
{
    struct disk_usage usage;
    if (disk_usage_measure(history, &usage) < 0)
        return json_null();
    struct growth growth = growth_estimate(history, &usage);
    double live = 0, left = (double)usage.room.bytes.left;
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        live += entry && entry->type == ENTRY_FILE ? (double)entry->stamp.size : 0;
    }
    return json_pack(
        "{so so so so so so so}", "live_bytes", json_figure(live), "raw_bytes",
        json_figure((double)usage.raw), "stored_bytes", json_figure((double)usage.size.stored),
        "free_bytes", json_figure(usage.room.bytes.left < ROOM_UNLIMITED ? fmax(left, 0) : NAN),
        "growth_bytes", json_figure(growth.bytes), "checkpoints_left",
        json_figure(growth.checkpoints_left), "seconds_left", json_figure(growth.seconds_left));
}

json_t *page_data_json(struct history *history)
{
    const char *top = history->store.dir_path;
    AUTO_FREE char *dir = history->scope ? path_join(top, history->scope) : strdup(top);
    if (!dir || bad_checkpoints_update(history) < 0)
        return NULL;
    return json_pack("{so so ss ss sb so so so so so}", "directory", json_text(dir), "command",
                     command_json(dir), "time",
                     version_time(&(struct version){.time = clock_wall()}).text, "ckptsafe",
                     CKPTSAFE_VERSION, "recovery_due", history_awaits_recovery(history),
                     "experiments", experiments_json(history), "versions",
                     page_versions_json(history), "failed_saves", page_failures_json(history),
                     "tags", tags_json(history), "space", space_json(history));
}
