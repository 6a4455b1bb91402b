/* ckptsafe verify: reads all of history and the live files, and may heal them. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/history_access.h"
#include "objects/progress_meter.h"
#include "report/json_values.h"
#include "sys/text.h"
#include "upkeep/verification.h"

static json_t *versions_hit(const struct history *history, const struct damage *damage)
{
    json_t *list = json_array();
    for (uint32_t number = damage->first; number <= damage->last; number++)
        if (!damage->entry || history_kept(history, number))
            json_array_append_new(list, json_integer(number));
    return list;
}

static json_t *live_json(const live_damages *found)
{
    json_t *list = json_array();
    VEC_EACH (damage, found)
        json_array_append_new(
            list, json_pack("{so ss so}", "path", json_text(damage->whole->track->path), "fault",
                            damage->fault == LIVE_TORN ? "torn" : "altered", "version",
                            json_ordinal(damage->lost ? 0 : damage->version)));
    return list;
}

static json_t *report_json(const struct history *history, const struct verification *result,
                           bool sound)
{
    json_t *list = json_array();
    VEC_EACH (damage, &result->damage)
        json_array_append_new(
            list, json_pack("{so so}", "path",
                            json_text(damage->entry ? damage->entry->track->path : NULL),
                            "versions", versions_hit(history, damage)));
    return json_pack("{sb sI sI sI so so so}", "ok", sound, "checked", (json_int_t)result->contents,
                     "unreadable", (json_int_t)result->unreadable, "healed",
                     (json_int_t)result->healed, "damage", list, "store_files",
                     json_texts(&result->files), "live_files", live_json(&result->live));
}

static void print_damage(const struct history *history, const struct damage *damage)
{
    AUTO_BUF struct buf hit = {0};
    for (uint32_t number = damage->first; number <= damage->last; number++)
        if (!damage->entry || history_kept(history, number))
            buf_printf(&hit, " v%u", number);
    if (hit.length)
        say("damaged: %s in%s", damage->entry ? damage->entry->track->path : "the list of files",
            buf_text(&hit));
}

static void print_live_damage(const struct history *history, const struct live_damage *damage)
{
    const char *path = damage->whole->track->path;
    AUTO_BUF struct buf command = {0};
    live_damage_put_rollback(&command, history, damage);
    if (damage->lost)
        say("damaged: the live file %s, of which history has no intact copy", path);
    else if (damage->fault == LIVE_ALTERED)
        say("damaged: the live file %s differs from what v%u saved", path, damage->version);
    else
        say("damaged: the live file %s is cut short; if nothing is still writing it: %s", path,
            buf_text(&command));
}

static int refuse_live_files(const struct invocation *call, const struct history *history,
                             const live_damages *found, bool writers_alive)
{
    AUTO_BUF struct buf dir = {0};
    text_quote(&dir, history->store.dir_path);
    int result = problem_say(call->why, "live files of '%s' are damaged", history->store.dir_path);
    VEC_EACH (damage, found)
        if (damage->fault == LIVE_ALTERED && !damage->lost)
            return problem_hint(
                call->why, "%s`ckptsafe -C %s verify --repair` puts the saved bytes back",
                writers_alive ? "once the job that saves there has ended, " : "", buf_text(&dir));
    return result;
}

static int run_verify(const struct invocation *call)
{
    bool repair = flag_value(call, "repair");
    AUTO_HISTORY struct history *history = NULL;
    CLEANUP(verification_free) struct verification result = {0};
    AUTO_FOLD struct fold fold = {.scan = SCAN_PRESENT, .prompt = true};
    TRY(lookup_history(call->dir, &history, call->why));
    TRY(history_access_fold(&history, &fold, call->why));
    /* A save could fall between the look at a live file and its replacement. */
    enum repair scope = !repair            ? REPAIR_NOTHING
                        : fold.alive.count ? REPAIR_STORE
                                           : REPAIR_LIVE_FILES_TOO;
    struct meter meter;
    int error = verification_run(history, scope, meter_start(&meter, "verifying", 0), &result);
    meter_end(&meter);
    if (error < 0)
        return problem_with(call->why, error, "cannot verify the history of '%s'",
                            history->store.dir_path);
    bool store_is_sound = !result.damage.count && !result.files.count && !history->lost_segments;
    bool sound = store_is_sound && !result.live.count;
    if (call->json) {
        TRY(print_json(report_json(history, &result, sound), call->why));
        return sound ? EXIT_FINE : EXIT_FAILED;
    }
    VEC_EACH (damage, &result.damage)
        print_damage(history, damage);
    VEC_EACH (file, &result.files)
        say("damaged: the store's file %s", *file);
    VEC_EACH (damage, &result.live)
        print_live_damage(history, damage);
    if (result.healed)
        say("healed %zu damaged part%s", result.healed, plural(result.healed));
    if (result.unreadable)
        say("%zu of the contents are not yours to read, and were not checked", result.unreadable);
    if (sound) {
        say("sound: %zu file content%s checked", result.contents, plural(result.contents));
        return EXIT_FINE;
    }
    if (store_is_sound)
        return refuse_live_files(call, history, &result.live, fold.alive.count);
    problem_say(call->why, "the history of '%s' is damaged", history->store.dir_path);
    return problem_hint(
        call->why, repair ? "no intact copy of the rest was found; the other versions are readable"
                          : "`ckptsafe verify --repair` heals what has an intact copy");
}

const struct command COMMAND_VERIFY = {
    .name = "verify",
    .summary = "read history and the live files, and report any damage",
    .details =
        "Reads every version and every live file, checks them against their hashes, and names "
        "those\nthat are damaged. Exits with 1 if any are.",
    .flags =
        (const struct flag[]){
            {"repair", NULL, "heal history and the live files from any intact copy", 0}, {0}},
    .reports = true,
    .run = run_verify,
};
