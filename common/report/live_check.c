#include "report/live_check.h"

#include "fold/live_files.h"
#include "ledger/descent.h"
#include "ledger/last_good.h"
#include "report/version_description.h"
#include "sys/text.h"
#include "upkeep/bad_checkpoints.h"
#include "upkeep/live_damage.h"
#include "upkeep/remeasuring.h"

void check_failures_free(check_failures *failures)
{
    VEC_EACH (failure, failures) {
        free(failure->text);
        free(failure->cure);
    }
    VEC_FREE(failures);
}

/* Takes over both texts. */
static int add_failure(check_failures *failures, struct check_failure failure)
{
    int result = failure.text && failure.cure ? VEC_PUSH(failures, failure) : -ENOMEM;
    if (result < 0) {
        free(failure.text);
        free(failure.cure);
    }
    return result;
}

static char *command_text(const struct history *history, const char *command, const char *effect)
{
    AUTO_BUF struct buf dir = {0};
    text_quote(&dir, history->store.dir_path);
    return str_format("`ckptsafe -C %s %s` %s", buf_text(&dir), command, effect);
}

static int check_file(struct history *history, const struct entry *entry, check_failures *failures)
{
    AUTO_VEC live_damages found = {0};
    struct stamp now;
    TRY(live_stamp(history, entry->track->path, &now));
    TRY(live_damage_examine(history, entry, &found));
    if (now.mode && !found.count)
        return 0;
    bool altered = found.count && found.items->fault == LIVE_ALTERED;
    AUTO_FREE char *command =
        altered ? strdup("verify --repair")
                : str_format("rollback v%u", found.count ? found.items->version : entry->version);
    const char *state = altered       ? "has other bytes than were saved"
                        : found.count ? "is cut short"
                                      : "is missing";
    return add_failure(
        failures, (struct check_failure){
                      "damaged", entry->version, str_format("'%s' %s", entry->track->path, state),
                      command ? command_text(history, command, "brings it back") : NULL});
}

/* Of numbered files, those of the live save alone are a part of the live checkpoint. */
static int check_files(struct history *history, const struct version *live, const struct pace *pace,
                       check_failures *failures)
{
    int any = 0;
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track), *saved = track_at(*track, live->number);
        if (!entry || entry->type != ENTRY_FILE || entry->experiment != live->experiment)
            continue;
        any |= entry_is_checkpoint(entry);
        if (saved && saved->version >= live->first
                ? entry_is_checkpoint(entry) || strchr((*track)->path, '/')
                : entry_is_checkpoint(entry) && !strchr(track_role(history, *track)->name, '#') &&
                      !role_is_best((*track)->path)) {
            TRY(check_file(history, entry, failures));
            TRY(pace_step(pace, entry->stamp.size));
        }
    }
    return any;
}

static int check_numbers(const struct history *history, const struct version *live,
                         check_failures *failures)
{
    if (!live->incomplete && !live->damaged && !version_is_suspect(live))
        return 0;
    AUTO_BUF struct buf text = {0}, cure = {0};
    buf_printf(&text, "%s ", version_label(live).text);
    version_trouble_put(&text, live);
    last_good_put_cure(&cure, history, live->experiment);
    const char *code = live->damaged      ? "damaged"
                       : live->incomplete ? "broken"
                       : live->holds_nans ? "not-finite"
                                          : "spike";
    return add_failure(failures, (struct check_failure){code, live->number, strdup(buf_text(&text)),
                                                        strdup(buf_text(&cure))});
}

int live_check_run(struct history *history, const struct pace *pace, check_failures *failures)
{
    TRY(check_and_remeasure(history, pace));
    TRY(bad_checkpoints_update(history));
    bool broken = history_awaits_recovery(history);
    if (broken)
        TRY(add_failure(failures,
                        (struct check_failure){"broken", 0,
                                               strdup("the last save or rollback is incomplete"),
                                               command_text(history, "recover", "mends it")}));
    VEC_EACH (each, &history->versions) {
        if (!*each || (*each)->followed || (*each)->hidden)
            continue;
        const struct version *live = descent_live_save(history, (*each)->experiment);
        size_t before = failures->count;
        int stands = live ? check_files(history, live, pace, failures) : 0;
        TRY(stands);
        if (stands && !(live->incomplete && (broken || failures->count > before)))
            TRY(check_numbers(history, live, failures));
    }
    return 0;
}

json_t *check_failures_json(const check_failures *failures)
{
    json_t *list = json_array();
    VEC_EACH (failure, failures)
        json_array_append_new(list, json_pack("{ss so so so}", "code", failure->code, "version",
                                              json_ordinal(failure->version), "text",
                                              json_text(failure->text), "cure",
                                              json_text(failure->cure)));
    return json_pack("{sb so}", "ok", !failures->count, "failures", list);
}
