#include "rollback/rollback_plan.h"

#include "fold/evidence/experiment_index.h"
#include "fold/evidence/neighbours.h"
#include "report/version_description.h"
#include "rollback/recovery.h"
#include "sys/disk.h"
#include "sys/notice.h"
#include "sys/path.h"

#include <math.h>

#define STEPS_SHOWN 20

/* One directory's share of the rollback. */
struct share {
    struct history *history;
    struct plan plan;
};

typedef VEC(struct share) shares;

static void shares_free(shares *list)
{
    VEC_EACH (share, list) {
        plan_free(&share->plan);
        history_cleanup(&share->history);
    }
    VEC_FREE(list);
}

static const char *shown_path(const struct history *history, const struct step *step)
{
    const char *inside = tree_path(history, step->to ? step->to : step->from);
    return inside ? inside : step->track->path;
}

static json_t *share_json(const struct invocation *call, const struct share *share)
{
    const struct plan *plan = &share->plan;
    const struct version *target = history_version(share->history, plan->target);
    json_t *list = json_array();
    VEC_EACH (step, &plan->steps)
        if (step_action(step))
            json_array_append_new(list, json_pack("{so ss}", "path",
                                                  json_text(shown_path(share->history, step)),
                                                  "action", step_action(step)));
    return json_pack("{sI so sb so so so so}", "target", (json_int_t)target->number, "epoch",
                     json_figure(target->progress.epoch), "dry_run",
                     flag_value(call, "dry-run") != NULL, "before",
                     json_figure(plan->after ? plan->before : NAN), "version",
                     json_figure(plan->after ? plan->after : NAN), "changes", list, "directory",
                     json_text(share->history->store.dir_path));
}

static void print_share(const struct invocation *call, const struct share *share)
{
    const struct plan *plan = &share->plan;
    const struct version *target = history_version(share->history, plan->target);
    bool dry_run = flag_value(call, "dry-run");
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

static int report(const struct invocation *call, const shares *all)
{
    json_t *first = call->json ? share_json(call, all->items) : NULL,
           *others = first ? json_array() : NULL;
    VEC_EACH (share, all) {
        if (call->json && share > all->items)
            json_array_append_new(others, share_json(call, share));
        if (!call->json && share > all->items)
            say("in '%s', which holds the rest of that checkpoint:",
                share->history->store.dir_path);
        if (!call->json)
            print_share(call, share);
    }
    json_object_set_new(first, "neighbours", others);
    return call->json ? json_print(first) : EXIT_FINE;
}

static int fail_plan(const struct history *history, const struct plan *plan, int error)
{
    const char *path = plan->failed_path ? plan->failed_path : history->store.dir_path;
    if (error == -ESTALE && plan->failed_path)
        fail("cannot roll back: '%s' is being changed, or is nothing that history can take in",
             path);
    else
        fail_with(error, "cannot roll back '%s'", path);
    if (history->intent.open)
        return hint("it stopped half-way; `ckptsafe recover` finishes it");
    return hint("nothing was changed%s", error == -EBADMSG
                                             ? "; `ckptsafe verify --repair` may heal it"
                                         : error_is_no_room(error) ? "; `ckptsafe prune` makes room"
                                                                   : "");
}

static int carry_out(struct history *history, struct plan *plan)
{
    if (!plan->steps.count &&
        (plan->base || experiment_newest(history, plan->experiment) == plan->target)) {
        /* Asking for an incomplete version is a way to keep it. */
        TRY(plan->base ? 0 : rollback_keep_live(history, plan->experiment));
        return history_commit(history);
    }
    uint64_t total = 0;
    VEC_EACH (step, &plan->steps)
        total += step->to && step->to->type == ENTRY_FILE ? step->to->stamp.size : 0;
    AUTO_METER struct meter meter;
    return plan_apply(history, plan, meter_start(&meter, "rolling back", total));
}

static int read_paths(const struct invocation *call, const struct history *history,
                      const struct version *target, strings *paths)
{
    for (size_t i = 1; i < call->count; i++) {
        AUTO_FREE char *path = path_in_history(history, call->arguments[i]);
        if (!path || strings_add(paths, path) < 0)
            return fail_with(-ENOMEM, "cannot start");
        bool found = !*path;
        VEC_EACH (track, &history->tracks)
            found |= (str_equal((*track)->path, path) || path_below(path, (*track)->path)) &&
                     (track_at(*track, target->number) || track_now(*track));
        if (!found) {
            fail("neither v%u nor the live files have '%s'", target->number, call->arguments[i]);
            return hint("`ckptsafe show v%u` lists its files", target->number);
        }
    }
    return EXIT_FINE;
}

/* Takes the lease, which the share then keeps, and plans. Nothing is changed yet. */
static int prepare(const struct invocation *call, const struct version *target, struct share *share)
{
    struct history *history = share->history;
    bool force = flag_value(call, "force"), dry_run = flag_value(call, "dry-run");
    AUTO_FOLD struct fold fold = {.scan = SCAN_ALL, .decide = !force, .force = force};
    AUTO_STRINGS strings paths = {0};
    const char *split = NULL;
    if (lock_history(history))
        return EXIT_FAILED;
    int result = dry_run ? 0 : recover_intent(history);
    if (result >= 0)
        result = dry_run ? fold_preview(history) : fold_locked(history, &fold);
    if (result == 0 && read_paths(call, history, target, &paths))
        return EXIT_FAILED;
    if (result == 0)
        result = target->pruned ? -ENOENT
                 : paths.count  ? rollback_plan_paths(history, target, &paths, &share->plan, &split)
                                : rollback_plan(history, target, &share->plan);
    if (result < 0)
        return fail_plan(history, &share->plan, result);
    const struct live_writer *writer =
        force || dry_run ? NULL : rollback_blocker(history, &fold, &share->plan);
    if (writer) {
        fail("process %u on %s is saving to '%s'", writer->process.pid, writer->host,
             history->store.dir_path);
        return hint(
            "stop it first, or use --force; its next save will replace what you roll back to");
    }
    if (split)
        notice(NOTICE_WARNING,
               "this splits a checkpoint: '%s' belongs with these files, and stays "
               "as it is",
               split);
    return EXIT_FINE;
}

/* The versions next door that hold the rest of the target's checkpoint. A second look follows the
 * fold of a store that had not recorded its own yet. */
static int find_rest(struct history *history, const struct version *target, counterparts *found)
{
    while (target->source && !target->base)
        target = history_version(history, target->source);
    int result = neighbours_find_counterparts(history, target->number, found);
    bool unrecorded = false;
    VEC_EACH (other, found) {
        AUTO_HISTORY struct history *next_door = NULL;
        unrecorded |= !other->version;
        if (!other->version && open_history(other->dir, SCAN_FOR_NEW_WRITERS, &next_door))
            return EXIT_FAILED;
    }
    if (result == 0 && unrecorded)
        result = neighbours_find_counterparts(history, target->number, found);
    return result < 0 ? fail_with(result, "cannot read the neighbouring directories") : EXIT_FINE;
}

static int by_directory(const void *left, const void *right)
{
    return strcmp(((const struct counterpart *)left)->dir,
                  ((const struct counterpart *)right)->dir);
}

/* Leases are taken in the order of the directories' names, so that two rollbacks cannot wait for
 * each other. */
static int prepare_all(const struct invocation *call, const struct version *target, shares *all)
{
    CLEANUP(counterparts_free) counterparts rest = {0};
    const char *dir = all->items->history->store.dir_path;
    if (call->count == 1 && find_rest(all->items->history, target, &rest))
        return EXIT_FAILED;
    VEC_SORT(&rest, by_directory);
    bool own_done = false;
    VEC_EACH (other, &rest) {
        if (!other->sure) {
            AUTO_BUF struct buf quoted = {0};
            text_quote(&quoted, other->dir);
            notice(NOTICE_WARNING,
                   "files that were saved with these stay as they are; if they "
                   "belong together: ckptsafe -C %s rollback v%u",
                   buf_text(&quoted), other->version);
            continue;
        }
        if (strcmp(other->dir, dir) > 0 && !TAKE(own_done, true) &&
            prepare(call, target, all->items))
            return EXIT_FAILED;
        if (VEC_PUSH(all, (struct share){0}) < 0)
            return fail_with(-ENOMEM, "cannot start");
        struct share *share = VEC_LAST(all);
        if (open_history(other->dir, SCAN_FOR_NEW_WRITERS, &share->history))
            return EXIT_FAILED;
        const struct version *version = history_kept(share->history, other->version);
        if (!version) {
            fail("the rest of v%u was saved in '%s', whose history no longer has it",
                 target->number, other->dir);
            return hint("`ckptsafe rollback v%u -- .` changes this directory alone",
                        target->number);
        }
        if (prepare(call, version, share))
            return EXIT_FAILED;
    }
    return own_done ? EXIT_FINE : prepare(call, target, all->items);
}

static int run_rollback(const struct invocation *call)
{
    CLEANUP(shares_free) shares all = {0};
    struct version *target;
    if (VEC_PUSH(&all, (struct share){0}) < 0)
        return fail_with(-ENOMEM, "cannot start");
    /* The REF is read before the directory is, so that `latest` is not a record of what is missing.
     */
    if (open_experiment(call->dir, &all.items->history) ||
        find_version(all.items->history, call->arguments[0], &target) ||
        prepare_all(call, target, &all))
        return EXIT_FAILED;
    VEC_EACH (share, &all) {
        int result = flag_value(call, "dry-run") ? 0 : carry_out(share->history, &share->plan);
        if (result < 0 && share > all.items)
            fail("'%s' is rolled back, and the rest of its checkpoint is not: run this again",
                 all.items->history->store.dir_path);
        if (result < 0)
            return fail_plan(share->history, &share->plan, result);
    }
    return report(call, &all);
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
