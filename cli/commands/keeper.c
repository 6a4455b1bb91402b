/* ckptsafe keeper: the background process; with --upkeep its child, and with --spool the drainer.
 */
#include "upkeep/keeper.h"
#include "cli/installed_files.h"
#include "cli/invocation.h"
#include "spool/copies.h"
#include "store/keeper_notices.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "upkeep/drain/drain.h"
#include "upkeep/keeper_child.h"

#include <signal.h>

static struct store store;

#define REPEAT_AFTER (60 * SECOND)

/* The keeper has no terminal. It and its child may both judge one version. */
static void post_notice(enum notice_level level, const char *line)
{
    (void)level;
    if (!keeper_notices_have(&store, line, clock_wall() - REPEAT_AFTER))
        keeper_notices_post(&store, line);
}

/* A scheduler sends these to every process of a job, whose grace time is for the drain. The drainer
 * ends by itself once it is idle. */
static void hold_back_preemption_signals(void)
{
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaddset(&set, SIGNALS[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static int run_drainer(const struct invocation *call, const char *dir)
{
    hold_back_preemption_signals();
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_FREE char *absolute = *dir == '/' ? strdup(dir) : realpath(dir, NULL);
    int result = absolute ? spool_open(absolute, false, &spool) : last_error();
    if (result < 0 || (result = sys_result(chdir("/"))) < 0 ||
        (result = installed_command() ? drain_serve(&spool, installed_command()) : -ENOENT) < 0)
        return problem_say(call->why, "cannot drain '%s': %s", dir, spool_strerror(result));
    return EXIT_FINE;
}

static int run_keeper(const struct invocation *call)
{
    if (flag_value(call, "spool"))
        return run_drainer(call, flag_value(call, "spool"));
    AUTO_FREE char *dir = realpath(call->dir, NULL);
    int result = dir ? store_open(dir, false, &store) : last_error();
    if (result < 0)
        return problem_with(call->why, result, "cannot keep '%s'", call->dir);
    /* Whatever the training's working directory was, we must not keep it busy. */
    settings_export();
    if (!settings()->remote && chdir("/") < 0)
        return problem_with(call->why, last_error(), "cannot leave the working directory");
    store_spare_reserve(true);
    notice_listen(post_notice, NOTICE_WARNING);
    if (flag_value(call, "upkeep"))
        return keeper_child_work(&store);
    spool_copies_want(true);
    keeper_serve(&store);
    return EXIT_FINE;
}

const struct command COMMAND_KEEPER = {
    .name = "keeper",
    .details = "The background process that seals, checks, packs and prunes. The shim starts it.",
    .flags = (const struct flag[]){{"upkeep", NULL, NULL, 0}, {"spool", "DIR", NULL, 0}, {0}},
    .run = run_keeper,
};
