#include "rollback/rollback_request.h"

#include "fold/evidence/experiment_index.h"
#include "fold/evidence/neighbour_groups.h"
#include "fold/history_access.h"
#include "ledger/dropped_state.h"
#include "objects/progress_meter.h"
#include "rollback/recovery.h"
#include "rollback/rollback.h"
#include "sys/disk.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "sys/text.h"

static void share_free(struct rollback_share *share)
{
    rollback_plan_free(&share->plan);
    history_cleanup(&share->history);
}

void rollback_request_free(struct rollback_request *request)
{
    share_free(&request->own);
    VEC_EACH (share, &request->neighbours)
        share_free(share);
    VEC_FREE(&request->neighbours);
}

static int explain_failure(const struct rollback_share *share, int error, struct buf *why)
{
    const char *path = share->plan.failed_path;
    if (error == -ESTALE && path)
        problem_say(why,
                    "cannot roll back: '%s' is being changed, or is nothing that history can take "
                    "in",
                    path);
    else
        problem_with(why, error, "cannot roll back '%s'",
                     path ? path : share->history->store.dir_path);
    if (share->history->intent.open)
        problem_hint(why, "it stopped half-way; `ckptsafe recover` finishes it");
    else if (error == -EBADMSG)
        problem_hint(why, "nothing was changed; `ckptsafe verify --repair` may heal it");
    else if (error_is_no_room(error))
        problem_hint(why, "nothing was changed; `ckptsafe prune` makes room");
    else
        problem_hint(why, "nothing was changed");
    return error;
}

static int resolve_paths(char *const *typed, const struct history *history,
                         const struct version *target, strings *paths, struct buf *why)
{
    for (; *typed; typed++) {
        AUTO_FREE char *path = history_access_path(history, *typed);
        if (!path || strings_add(paths, path) < 0)
            return problem_with(why, -ENOMEM, "cannot start");
        bool found = !*path;
        VEC_EACH (track, &history->tracks)
            found |= (str_equal((*track)->path, path) || path_below(path, (*track)->path)) &&
                     (track_at(*track, target->number) || track_now(*track));
        if (!found) {
            problem_say(why, "neither v%u nor the live files have '%s'", target->number, *typed);
            return problem_hint(why, "`ckptsafe show v%u` lists its files", target->number);
        }
    }
    return 0;
}

static int record_live_files(struct history *history, bool dry_run, struct fold *fold)
{
    if (dry_run)
        return fold_preview(history);
    TRY(recovery_finish_intent(history));
    return fold_locked(history, fold);
}

/* Takes the lease, which the share then keeps. Nothing is changed yet. */
static int plan_share(const struct rollback_request *request, const struct version *target,
                      struct rollback_share *share, struct buf *why)
{
    struct history *history = share->history;
    AUTO_FOLD struct fold fold = {
        .scan = SCAN_ALL, .decide = !request->force, .force = request->force};
    AUTO_STRINGS strings paths = {0};
    const char *split = NULL;
    TRY(history_access_lock(history, why));
    int result = record_live_files(history, request->dry_run, &fold);
    if (result < 0)
        return explain_failure(share, result, why);
    TRY(resolve_paths(request->paths, history, target, &paths, why));
    if (target->pruned)
        result = -ENOENT;
    else if (paths.count)
        result = rollback_plan_paths(history, target, &paths, &share->plan, &split);
    else
        result = rollback_plan_make(history, target, &share->plan);
    if (result < 0)
        return explain_failure(share, result, why);
    VEC_EACH (step, &share->plan.steps)
        if (entry_lacks_optimizer(step->to) && !entry_same_content(step->from, step->to))
            return entry_refuse_dropped(step->to, target->number, why);
    const struct live_writer *writer =
        request->force || request->dry_run ? NULL : rollback_blocker(history, &fold, &share->plan);
    if (writer && writer->only_drains) {
        problem_say(why, "saves to '%s' have yet to drain from the spool on %s",
                    history->store.dir_path, writer->host);
        return problem_hint(why, "run `ckptsafe drain` there, and try again");
    }
    if (writer) {
        problem_say(why, "process %u on %s is saving to '%s'", writer->process.pid, writer->host,
                    history->store.dir_path);
        return problem_hint(
            why, "stop it first, or use --force; its next save will replace what you roll back to");
    }
    if (split)
        notice(NOTICE_WARNING,
               "this splits a checkpoint: '%s' belongs with these files, and stays as it is",
               split);
    return 0;
}

/* The versions next door that hold the rest of the target's checkpoint. A second look follows the
 * fold of a store that had not recorded its own yet. */
static int find_rest(struct history *history, const struct version *target, counterparts *found,
                     struct buf *why)
{
    while (target->source && !target->base)
        target = history_version(history, target->source);
    int result = neighbours_find_counterparts(history, target->number, found);
    bool unrecorded = false;
    VEC_EACH (other, found) {
        AUTO_HISTORY struct history *next_door = NULL;
        unrecorded |= !other->version;
        if (!other->version)
            TRY(history_access_current(other->dir, SCAN_FOR_NEW_WRITERS, &next_door, why));
    }
    if (result == 0 && unrecorded)
        result = neighbours_find_counterparts(history, target->number, found);
    return result < 0 ? problem_with(why, result, "cannot read the neighbouring directories") : 0;
}

static int plan_neighbour(struct rollback_request *request, const struct counterpart *other,
                          uint32_t target, struct buf *why)
{
    if (VEC_PUSH(&request->neighbours, (struct rollback_share){0}) < 0)
        return problem_with(why, -ENOMEM, "cannot start");
    struct rollback_share *share = VEC_LAST(&request->neighbours);
    TRY(history_access_current(other->dir, SCAN_FOR_NEW_WRITERS, &share->history, why));
    const struct version *version = history_kept(share->history, other->version);
    if (version)
        return plan_share(request, version, share, why);
    problem_say(why, "the rest of v%u was saved in '%s', whose history no longer has it", target,
                other->dir);
    return problem_hint(why, "`ckptsafe rollback v%u -- .` changes this directory alone", target);
}

static int by_directory(const void *left, const void *right)
{
    return strcmp(((const struct counterpart *)left)->dir,
                  ((const struct counterpart *)right)->dir);
}

/* Leases are taken in the order of the directories' names, so that two rollbacks cannot wait for
 * each other. */
static int plan_shares(struct rollback_request *request, const struct version *target,
                       struct buf *why)
{
    CLEANUP(counterparts_free) counterparts rest = {0};
    const char *dir = request->own.history->store.dir_path;
    if (!*request->paths)
        TRY(find_rest(request->own.history, target, &rest, why));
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
        if (strcmp(other->dir, dir) > 0 && !TAKE(own_done, true))
            TRY(plan_share(request, target, &request->own, why));
        TRY(plan_neighbour(request, other, target->number, why));
    }
    return own_done ? 0 : plan_share(request, target, &request->own, why);
}

static int apply_share(struct rollback_share *share)
{
    struct history *history = share->history;
    struct rollback_plan *plan = &share->plan;
    if (!plan->steps.count && plan->base)
        return history_commit(history);
    if (!plan->steps.count && experiment_newest(history, plan->experiment) == plan->target) {
        /* Asking for an incomplete version is a way to keep it. */
        TRY(rollback_keep_live(history, plan->experiment));
        return history_commit(history);
    }
    uint64_t total = 0;
    VEC_EACH (step, &plan->steps)
        total += step->to && step->to->type == ENTRY_FILE ? step->to->stamp.size : 0;
    AUTO_METER struct meter meter;
    return rollback_apply(history, plan, meter_start(&meter, "rolling back", total));
}

int rollback_request_run(struct rollback_request *request, const struct version *target,
                         struct buf *why)
{
    TRY(plan_shares(request, target, why));
    if (request->dry_run)
        return 0;
    int result = apply_share(&request->own);
    if (result < 0)
        return explain_failure(&request->own, result, why);
    VEC_EACH (share, &request->neighbours) {
        if ((result = apply_share(share)) < 0) {
            notice(NOTICE_LOSS,
                   "'%s' is rolled back, and the rest of its checkpoint is not: run this again",
                   request->own.history->store.dir_path);
            return explain_failure(share, result, why);
        }
    }
    return 0;
}
