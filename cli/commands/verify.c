/* ckptsafe verify: reads all of history, and may heal it. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "objects/progress_meter.h"
#include "report/json_values.h"
#include "upkeep/verification.h"

static json_t *versions_hit(const struct history *history, const struct damage *damage)
{
    json_t *list = json_array();
    for (uint32_t number = damage->first; number <= damage->last; number++)
        if (!damage->entry || history_kept(history, number))
            json_array_append_new(list, json_integer(number));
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
    return json_pack("{sb sI sI sI so so}", "ok", sound, "checked", (json_int_t)result->contents,
                     "unreadable", (json_int_t)result->unreadable, "healed",
                     (json_int_t)result->healed, "damage", list, "store_files",
                     json_texts(&result->files));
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

static int run_verify(const struct invocation *call)
{
    bool repair = flag_value(call, "repair");
    AUTO_HISTORY struct history *history = NULL;
    CLEANUP(verification_free) struct verification result = {0};
    TRY(lookup_current_history(call->dir, SCAN_PRESENT, &history, call->why));
    struct meter meter;
    int error = verification_run(history, repair, meter_start(&meter, "verifying", 0), &result);
    meter_end(&meter);
    if (error < 0)
        return problem_with(call->why, error, "cannot verify the history of '%s'",
                            history->store.dir_path);
    bool sound = !result.damage.count && !result.files.count && !history->lost_segments;
    if (call->json) {
        TRY(print_json(report_json(history, &result, sound), call->why));
        return sound ? EXIT_FINE : EXIT_FAILED;
    }
    VEC_EACH (damage, &result.damage)
        print_damage(history, damage);
    VEC_EACH (file, &result.files)
        say("damaged: the store's file %s", *file);
    if (result.healed)
        say("healed %zu damaged part%s", result.healed, plural(result.healed));
    if (result.unreadable)
        say("%zu of the contents are not yours to read, and were not checked", result.unreadable);
    if (sound) {
        say("sound: %zu file content%s checked", result.contents, plural(result.contents));
        return EXIT_FINE;
    }
    problem_say(call->why, "the history of '%s' is damaged", history->store.dir_path);
    return problem_hint(
        call->why, repair ? "no intact copy of the rest was found; the other versions are readable"
                          : "`ckptsafe verify --repair` heals what has an intact copy");
}

const struct command COMMAND_VERIFY = {
    .name = "verify",
    .summary = "read all of history and report any damage",
    .details = "Reads every version, checks it against its hashes, and names those that are "
               "damaged.\nExits with 1 if any are.",
    .flags =
        (const struct flag[]){
            {"repair", NULL, "heal from any intact copy, the live files included", 0}, {0}},
    .reports = true,
    .run = run_verify,
};
