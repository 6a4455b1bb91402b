/* ckptsafe run: a program with its checkpoints protected. */
#include "cli/heal/healing.h"
#include "cli/heal/multi_node.h"
#include "cli/installed_files.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "cli/program_drain.h"
#include "report/run_summary.h"
#include "sys/clock.h"
#include "sys/text.h"

#include <sys/wait.h>

#define DEFAULT_GRACE (30 * SECOND)

static int read_healing(const struct invocation *call, struct healing *healing)
{
    const char *grace = flag_value(call, "grace");
    TRY(flag_count(call, "heal", &healing->restarts));
    if (grace && !healing->restarts)
        return invocation_refuse(call, "--grace needs --heal");
    if (grace && !text_parse_age(grace, &healing->grace))
        return invocation_refuse(call, "--grace '%s': expected a time such as 10s or 2m", grace);
    return healing->restarts && multi_node_refuse(call->arguments, call->why) < 0 ? WRONG_CALL : 0;
}

static int run_to_end(struct healing *healing)
{
    struct protected_program *program = healing->program;
    protected_program_begin(program);
    int result = healing->restarts ? healing_run(healing) : protected_program_start(program);
    while (program->running && !healing->restarts)
        protected_program_wait(program, SPAN_MAX);
    program_drain_await(healing->drain);
    protected_program_end(program);
    signal(SIGPIPE, SIG_IGN); /* a summary that nobody reads must not change the exit status */
    return result;
}

/* After a Ctrl-C, main() would not get to print. */
static int end_with(int status, struct buf *why)
{
    print_problem(why);
    buf_free(why);
    return protected_program_exit_status(status);
}

static int run_run(const struct invocation *call)
{
    AUTO_BUF struct buf preload = {0};
    CLEANUP(run_trail_free) struct run_trail trail = {0};
    struct protected_program program = {.argv = call->arguments};
    struct program_drain drain = {&program, &trail, clock_wall(), .why = call->why};
    struct healing healing = {&program, &trail, &drain, .grace = DEFAULT_GRACE, .why = call->why};
    TRY(read_healing(call, &healing));
    TRY(installed_preload_value(&preload, call->why));
    program.preload = preload.data;
    invocation_export_settings(call);
    program_drain_check_spool();
    healing_warn_if_nested();
    if (healing.restarts)
        TRY(healing_prepare(&healing));
    else
        run_trail_begin(&trail); /* without one, there is only no summary */

    struct ended_run run = {*program.argv, &trail, .started = clock_wall()};
    int result = run_to_end(&healing);
    run_trail_end(&trail);
    if (result < 0) {
        problem_with(call->why, result, "cannot run '%s'", run.command);
        return result == -ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
    }
    run.failed_root = program.status ? program.pid : 0;
    if (drain.interrupted)
        return end_with(W_EXITCODE(0, drain.interrupted), call->why);
    if (drain.error && !program.status && !healing.gave_up)
        return EXIT_FAILED;
    if (!drain.error)
        run_summary_give(&run, print_problem);
    if (healing.gave_up)
        return STATUS_NOT_HEALED;
    return end_with(healing.interrupted ? W_EXITCODE(0, healing.interrupted) : program.status,
                    call->why);
}

const struct command COMMAND_RUN = {
    .name = "run",
    .arguments = "-- COMMAND [ARGUMENT...]",
    .summary = "run a program with its checkpoints protected",
    .details =
        "Runs COMMAND with libckptsafe.so preloaded, and passes on its signals and exit status.\n"
        "When it ends, recovers a checkpoint that it left half-saved, sums up, and says if the\n"
        "live checkpoint has gone bad. With --heal, a checkpoint that is not finite or past a\n"
        "lasting spike stops COMMAND and all that it started; it starts again from last-good, "
        "with\n"
        "CKPTSAFE_ATTEMPT counting up from 0. The status is 125 if healing gives up. Each other\n"
        "option sets the CKPTSAFE_ variable of its name.\n\n"
        "With a spool, it returns once COMMAND's saves have drained, and fails if they cannot.\n"
        "SIGTERM and SIGUSR1 do not end that wait. Ctrl-C does, and the drain goes on.",
    .least = 1,
    .most = ANY_NUMBER,
    .flags =
        (const struct flag[]){
            {"heal", "N", "roll back and start again after a bad checkpoint, at most N times", 0},
            {"grace", "AGE", "with --heal, the time from SIGTERM to SIGKILL (default: 30s)", 0},
            {0}},
    .takes_settings = true,
    .run = run_run,
};
