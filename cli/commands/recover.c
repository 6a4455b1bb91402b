/* ckptsafe recover: the last complete checkpoint back after a crash. */
#include "cli/drain_progress.h"
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/history_access.h"
#include "objects/progress_meter.h"
#include "report/json_values.h"
#include "report/resume_warning.h"
#include "rollback/neighbour_recovery.h"
#include "rollback/recovery.h"
#include "store/settings.h"
#include "sys/notice.h"

#include <sysexits.h>

/* The program that waits for it goes on to read either way, so it has no errors to print. With
 * EX_TEMPFAIL, it is to ask again before another file. */
static int warn_before_read(const char *dir, const char *path)
{
    AUTO_HISTORY struct history *history = NULL;
    if (history_open(dir, false, &history) < 0)
        return EXIT_FINE;
    return resume_warning_give(history, path) > 0 ? EX_TEMPFAIL : EXIT_FINE;
}

static int recover(struct history **history, struct recovery *recovery)
{
    int done = recovery_run(*history, recovery);
    for (int tries = 1; history_access_reopen(history, done, tries); tries++)
        done = recovery_run(*history, recovery);
    return done;
}

/* A program that has a spool waits at each file for the live writers of other hosts. */
static int recover_once_drained(struct history **history, struct recovery *recovery,
                                struct buf *why)
{
    AUTO_DRAIN_PROGRESS struct drain_progress progress = {0};
    struct drain_goal goal = {.step = drain_progress_step, .context = &progress};
    const struct undrained *undrained = &recovery->undrained;
    int done = recover(history, recovery), more = 0;
    if (done >= 0 && (undrained->here || undrained->ended_by)) {
        TRY(store_spools_await_undrained(*history, undrained, goal, why));
        TRY(more = recover(history, recovery));
    }
    if (*undrained->host && (undrained->ended_by || !settings()->spool))
        notice(NOTICE_WARNING,
               "'%s' may be out of date here: host '%s' has newer saves in its spool%s",
               (*history)->store.dir_path, undrained->host,
               undrained->ended_by ? ", which does not drain"
                                   : ". A program that has a spool of its own waits for them");
    return done + more;
}

static int run_recover(const struct invocation *call)
{
    if (flag_value(call, "before-read"))
        return warn_before_read(call->dir, flag_value(call, "before-read"));
    bool automatic = flag_value(call, "automatic");
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FREE char *scope = NULL;
    AUTO_FREE char *above = lookup_directory_above(call->dir, &scope);
    lookup_await_spools(!automatic ? AWAIT_ALL : settings()->spool ? AWAIT_UNSEEN : AWAIT_LATER);
    TRY(lookup_history(above ? above : call->dir, &history, call->why));
    struct meter meter;
    struct recovery recovery = {automatic, .pace = meter_start(&meter, "recovering", 0)};
    int done = recover_once_drained(&history, &recovery, call->why);
    meter_end(&meter);
    if (done < 0 && call->why->length) /* a drain has failed, and said why */
        return done;
    int next_door =
        done > 0 && recovery.spread ? neighbour_recovery_run(history, recovery.spread) : 0;
    done = next_door < 0 ? next_door : done;
    /* A reader who may not write here is told only if there is something to mend. */
    if (automatic && (done == -EACCES || done == -EROFS) && !history_awaits_recovery(history))
        return EXIT_FINE;
    if (done < 0)
        return problem_with(call->why, done,
                            "'%s' may hold files of different saves: cannot recover",
                            history->store.dir_path);
    const struct version *live = history_kept(history, history_count(history));
    if (call->json)
        return print_json(json_pack("{sb so}", "recovered", done > 0, "version",
                                    json_ordinal(live ? live->number : 0)),
                          call->why);
    if (!done && !automatic)
        say("nothing to recover");
    return EXIT_FINE;
}

const struct command COMMAND_RECOVER = {
    .name = "recover",
    .summary = "put back the last complete checkpoint after a crash",
    .details = "If the last save died half-way, records it as an incomplete version and puts back "
               "each\ngroup of files that is broken, with the reason. Finishes a rollback that was "
               "cut short.\nProtected programs run this by themselves before they look at a "
               "checkpoint.",
    .flags =
        (const struct flag[]){{"automatic", NULL, NULL, 0}, {"before-read", "PATH", NULL, 0}, {0}},
    .reports = true,
    .run = run_recover,
};
