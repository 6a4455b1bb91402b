/* ckptsafe rollback: the live files back to an earlier version. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "report/version_description.h"
#include "rollback/rollback_request.h"

#define STEPS_SHOWN 20

static const char *shown_path(const struct history *history, const struct step *step)
{
    const char *inside = tree_path(history, step->to ? step->to : step->from);
    return inside ? inside : step->track->path;
}

static json_t *share_json(const struct rollback_share *share, bool dry_run)
{
    const struct rollback_plan *plan = &share->plan;
    const struct version *target = history_version(share->history, plan->target);
    json_t *list = json_array();
    VEC_EACH (step, &plan->steps)
        if (step_action(step))
            json_array_append_new(list, json_pack("{so ss}", "path",
                                                  json_text(shown_path(share->history, step)),
                                                  "action", step_action(step)));
    return json_pack("{sI so sb so so so so}", "target", (json_int_t)target->number, "epoch",
                     json_figure(target->progress.epoch), "dry_run", dry_run, "before",
                     json_ordinal(plan->after ? plan->before : 0), "version",
                     json_ordinal(plan->after), "changes", list, "directory",
                     json_text(share->history->store.dir_path));
}

static void print_share(const struct rollback_share *share, bool dry_run)
{
    const struct rollback_plan *plan = &share->plan;
    const struct version *target = history_version(share->history, plan->target);
    size_t count = 0;
    VEC_EACH (step, &plan->steps)
        if (step_action(step) && (count++ < STEPS_SHOWN || dry_run))
            say("%-8s %s", step_action(step), shown_path(share->history, step));
    if (count > STEPS_SHOWN && !dry_run)
        say("and %zu more", count - STEPS_SHOWN);
    if (dry_run)
        say("would roll back to %s; nothing was changed", version_label(target).text);
    else if (!plan->after)
        say("the files already are those of %s", version_label(target).text);
    else
        say("rolled back to %s, recorded as v%u; to undo it, roll back to v%u",
            version_label(target).text, plan->after, plan->before);
}

static int print_shares_json(const struct invocation *call, const struct rollback_request *request)
{
    json_t *report = share_json(&request->own, request->dry_run), *neighbours = json_array();
    VEC_EACH (share, &request->neighbours)
        json_array_append_new(neighbours, share_json(share, request->dry_run));
    json_object_set_new(report, "neighbours", neighbours);
    return print_json(report, call->why);
}

static int run_rollback(const struct invocation *call)
{
    CLEANUP(rollback_request_free)
    struct rollback_request request = {.paths = call->arguments + 1,
                                       .force = flag_value(call, "force"),
                                       .dry_run = flag_value(call, "dry-run")};
    struct version *target;
    lookup_await_spools(AWAIT_ALL);
    /* The REF is read before the directory is, or `latest` would be a record of what is missing. */
    TRY(lookup_experiment(call->dir, &request.own.history, call->why));
    TRY(lookup_version(request.own.history, call->arguments[0], &target, call->why));
    TRY(rollback_request_run(&request, target, call->why));
    if (call->json)
        return print_shares_json(call, &request);
    print_share(&request.own, request.dry_run);
    VEC_EACH (share, &request.neighbours) {
        say("in '%s', which holds the rest of that checkpoint:", share->history->store.dir_path);
        print_share(share, request.dry_run);
    }
    return EXIT_FINE;
}

const struct command COMMAND_ROLLBACK = {
    .name = "rollback",
    .arguments = "REF [-- PATH...]",
    .summary = "make the live files those of an earlier version",
    .details =
        "Makes the protected files equal to REF, all or nothing. Newer checkpoints of its\n"
        "experiment leave, so that auto-resume finds REF; other files stay. With PATHs, only "
        "those\nfiles and folders go back. The state before and after are both versions, so a "
        "rollback\ncan be rolled back.",
    .least = 1,
    .most = ANY_NUMBER,
    .flags = (const struct flag[]){{"dry-run", NULL, "only say what would change", 'n'},
                                   {"force", NULL, "even while a writer is alive", 'f'},
                                   {0}},
    .reports = true,
    .run = run_rollback,
};
