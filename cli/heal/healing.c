#include "cli/heal/healing.h"

#include "cli/output.h"
#include "ledger/last_good.h"
#include "report/version_description.h"
#include "store/log/run_record.h"
#include "sys/clock.h"
#include "sys/notice.h"
#include "upkeep/bad_checkpoints.h"
#include "upkeep/heal/heal_steps.h"

#define LOOK_EVERY (100 * MILLISECOND)
#define LOOK_AT_LEAST_EVERY (10 * SECOND)
#define REST_PER_LOOK 20

void healing_warn_if_nested(void)
{
    if (getenv(ATTEMPT_VARIABLE) && getenv(REPORT_VARIABLE) && run_record_is_rank_zero())
        notice(NOTICE_WARNING, "heal: the outer `run --heal` does not see what is saved under this "
                               "`ckptsafe run`; one of them is enough");
}

int healing_prepare(const struct healing *healing)
{
    int result = protected_program_keep_in_reach(healing->program);
    if (result < 0)
        return problem_with(healing->why, result, "--heal cannot follow the processes in /proc");
    if ((result = run_trail_begin(healing->trail)) < 0)
        return problem_with(healing->why, result, "--heal needs a file in $TMPDIR or /tmp");
    return 0;
}

static void tell_bad_save(const struct history *history, const struct version *version)
{
    AUTO_BUF struct buf trouble = {0};
    version_trouble_put(&trouble, version);
    notice(NOTICE_WARNING, "heal: %s in '%s' %s", version_label(version).text,
           history->store.dir_path, buf_text(&trouble));
}

/* A pace. Judging may take long, and the program's signals must not wait for it. */
static int pass_on_signals(void *context, uint64_t bytes)
{
    (void)bytes;
    struct protected_program *program = context;
    protected_program_wait(program, 0);
    return program->told_to_end ? -EINTR : 0;
}

static bool may_heal(const struct healing *healing)
{
    return !healing->program->told_to_end && !healing->trail->spans_nodes;
}

/* Returns when the program has ended, or is to be stopped. */
static void watch_program(const struct healing *healing, struct run_watch *watch)
{
    struct protected_program *program = healing->program;
    for (int64_t rest = LOOK_EVERY; program->running && may_heal(healing) && !watch->found.count;) {
        protected_program_wait(program, MIN(MAX(rest, LOOK_EVERY), LOOK_AT_LEAST_EVERY));
        int64_t before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
        if (program->running && !program->told_to_end)
            run_watch_look(watch);
        rest = REST_PER_LOOK * (clock_read(CLOCK_PROCESS_CPUTIME_ID) - before);
    }
    if (program->running && !may_heal(healing))
        notice(NOTICE_WARNING, "heal: '%s' will not be stopped or started again, because %s",
               *program->argv,
               program->told_to_end ? "it has been sent a signal"
                                    : "it may have ranks on other nodes");
    while (program->running && !may_heal(healing))
        protected_program_wait(program, SPAN_MAX);
}

static void look_at_end(const struct healing *healing, struct run_watch *watch)
{
    struct protected_program *program = healing->program;
    if (program_drain_await(healing->drain) == 0 && pass_on_signals(program, 0) == 0)
        run_watch_look_at_end(watch, program->status ? program->pid : 0);
    pass_on_signals(program, 0);
}

static int check_reach(const struct healing *healing)
{
    if (!healing->trail->spans_nodes)
        return 0;
    return problem_say(healing->why, "'%s' may have ranks on other nodes, which cannot be stopped",
                       *healing->program->argv);
}

static int stop_program(const struct healing *healing, struct run_watch *watch)
{
    struct protected_program *program = healing->program;
    TRY(check_reach(healing));
    if (program->running)
        notice(NOTICE_WARNING, "heal: stopping '%s'", *program->argv);
    int left = protected_program_stop(program, healing->grace);
    if (left < 0)
        return problem_with(healing->why, left, "cannot stop '%s'", *program->argv);
    if (left)
        return problem_say(healing->why, "cannot stop process %d", left);
    look_at_end(healing, watch); /* at what it has saved on its way out */
    return check_reach(healing);
}

static void tell_rollback(const struct rollback_share *share)
{
    AUTO_BUF struct buf dir = {0};
    if (!share->plan.after)
        return;
    text_quote(&dir, share->history->store.dir_path);
    notice(NOTICE_WARNING, "heal: rolled back to %s. `ckptsafe -C %s rollback v%u` undoes that",
           version_label(history_version(share->history, share->plan.target)).text, buf_text(&dir),
           share->plan.before);
}

/* Nothing goes back unless everything has somewhere to go. */
static int roll_back(const struct run_watch *watch, heal_steps *steps, struct buf *why)
{
    size_t first = steps->count;
    VEC_EACH (bad, &watch->found)
        TRY(heal_steps_add(steps, *bad, why));
    for (size_t i = first; i < steps->count; i++) {
        CLEANUP(rollback_request_free) struct rollback_request request = {0};
        if (steps->items[i].stride)
            notice(NOTICE_WARNING,
                   "heal: it has got no further than before, so it goes further back if it can");
        TRY(heal_step_take(&steps->items[i], &request, why));
        tell_rollback(&request.own);
        VEC_EACH (share, &request.neighbours)
            tell_rollback(share);
    }
    return 0;
}

static int heal(const struct healing *healing, struct run_watch *watch, heal_steps *steps,
                uint64_t attempt)
{
    TRY(stop_program(healing, watch));
    if (healing->program->told_to_end)
        return 0;
    TRY(healing->drain->error); /* what is left in the spool would land on the rollback */
    if (attempt == healing->restarts)
        return problem_say(healing->why, "'%s' has gone bad again after %llu restart%s",
                           *healing->program->argv, (unsigned long long)attempt, plural(attempt));
    TRY(roll_back(watch, steps, healing->why));
    pass_on_signals(healing->program, 0);
    return 0;
}

/* The hint goes, since that of a rollback is about its command's options. */
static void give_up(struct healing *healing)
{
    AUTO_BUF struct buf reason = TAKE(*healing->why, (struct buf){0});
    buf_printf(healing->why, "heal: gave up: %.*s", (int)strcspn(buf_text(&reason), "\n"),
               buf_text(&reason));
    healing->gave_up = true;
}

static int start_attempt(const struct healing *healing, uint64_t attempt)
{
    char number[24];
    snprintf(number, sizeof number, "%llu", (unsigned long long)attempt);
    if (attempt)
        notice(NOTICE_WARNING,
               "heal: starting '%s' again with " ATTEMPT_VARIABLE "=%s, of at most %llu",
               *healing->program->argv, number, (unsigned long long)healing->restarts);
    TRY(sys_result(setenv(ATTEMPT_VARIABLE, number, 1)));
    return protected_program_start(healing->program);
}

int healing_run(struct healing *healing)
{
    struct protected_program *program = healing->program;
    struct pace pace = {pass_on_signals, program};
    AUTO_VEC heal_steps steps = {0};
    for (uint64_t attempt = 0; !healing->gave_up && !healing->interrupted; attempt++) {
        CLEANUP(run_watch_clear)
        struct run_watch watch = {healing->trail, &pace, .tell = tell_bad_save};
        TRY(start_attempt(healing, attempt));
        watch_program(healing, &watch);
        if (!program->running)
            look_at_end(healing, &watch);
        if (!watch.found.count || (program->told_to_end && !program->running))
            break;
        if (heal(healing, &watch, &steps, attempt) < 0)
            give_up(healing);
        healing->interrupted = program->told_to_end;
    }
    return 0;
}
