#include "ledger/refs.h"
#include "report/shim_obstacle.h"
#include "report/version_description.h"
#include "rollback/recovery.h"
#include "store/keeper_contact.h"
#include "store/log/run_record.h"
#include "store/settings.h"
#include "sys/clock.h"

#include <limits.h>
#include <signal.h>
#include <sys/wait.h>

#define KEEPER_GRACE (2 * SECOND)
#define STATUS_NOT_FOUND 127
#define STATUS_NOT_RUNNABLE 126
#define STATUS_SIGNALLED 128

static const int PASSED_ON[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
                                SIGALRM, SIGURG, SIGXCPU, SIGWINCH, SIGCONT};

/* A flag that takes a list may be given several times. */
static void export_settings(const struct invocation *call)
{
    for (const struct setting *setting = SETTINGS; setting->variable; setting++) {
        AUTO_BUF struct buf value = {0};
        VEC_EACH (given, &call->given) {
            if (!str_equal(given->name, setting->flag))
                continue;
            buf_truncate(&value, setting->list ? value.length : 0);
            buf_printf(&value, "%s%s", value.length ? ":" : "", given->value);
        }
        if (value.data)
            setenv(setting->variable, value.data, 1);
    }
    settings_load();
    settings_complain();
    settings_export();
}

static pid_t start(char **argv, const char *preload, const sigset_t *mask, int *failure)
{
    int channel[2];
    if (pipe2(channel, O_CLOEXEC) < 0)
        return *failure = last_error();
    pid_t pid = fork();
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        setenv("LD_PRELOAD", preload, 1);
        execvp(argv[0], argv);
        file_write_all(channel[1], &(int){last_error()}, sizeof(int));
        _exit(STATUS_NOT_FOUND);
    }
    *failure = pid < 0 ? last_error() : 0;
    close(channel[1]);
    if (pid > 0 && read(channel[0], failure, sizeof *failure) > 0)
        waitpid(pid, NULL, 0);
    close(channel[0]);
    return pid;
}

/* As a container's first process we inherit orphans, such as the keeper, so any child is reaped. */
static int wait_for(pid_t pid, const sigset_t *awaited)
{
    for (;;) {
        siginfo_t info;
        int status, number = sigwaitinfo(awaited, &info);
        /* What the terminal sends reaches the whole group, so the program has it already. */
        bool from_terminal = info.si_code == SI_KERNEL &&
                             (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
        if (number > 0 && number != SIGCHLD && !from_terminal && info.si_pid != pid)
            kill(pid, number);
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == pid)
                return status;
    }
}

/* A keeper with little left to do is gone before the caller removes or unmounts the directory. */
static void let_keeper_finish(const struct store *store, int64_t ended)
{
    while (keeper_running(store) && clock_steady() - ended < KEEPER_GRACE)
        clock_sleep(10 * MILLISECOND);
}

static void sum_up(const char *dir, int64_t started, int64_t ended, pid_t failed)
{
    AUTO_HISTORY struct history *history = NULL;
    if (!store_exists(dir) || open_directory(dir, false, &history))
        return;
    int result =
        history_recover(history, &(struct recovery){.patient = true, .failed_root = failed});
    if (result < 0) {
        fail_with(result, "'%s' may hold files of different saves: cannot recover", dir);
        return;
    }
    let_keeper_finish(&history->store, ended);
    history_refresh(history);
    size_t saved = 0;
    VEC_EACH (version, &history->versions)
        saved += ref_may_mean(*version) && (*version)->kind == VERSION_SAVE &&
                 (*version)->time >= started;
    if (saved && settings()->log > NOTICE_LOSS && launch_speaks())
        notice(NOTICE_WARNING, "%zu checkpoint%s kept in '%s'; the latest is %s", saved,
               plural(saved), dir, version_label(ref_latest(history, 0)).text);
}

static void sum_up_all(const char *report, const char *command, int64_t started, pid_t failed)
{
    AUTO_BUF struct buf text = {0};
    AUTO_STRINGS strings dirs = {0};
    file_load_at(AT_FDCWD, report, 64 * MIB, &text);
    unlink(report);
    for (const char *dir = buf_text(&text); dir < buf_text(&text) + text.length;
         dir += strlen(dir) + 1)
        if (*dir == '/' && !strings_have(&dirs, dir))
            strings_add(&dirs, dir);
    int64_t ended = clock_steady();
    VEC_EACH (dir, &dirs)
        sum_up(*dir, started, ended, failed);
    if (dirs.count || !*report)
        return;
    const char *obstacle = preload_obstacle(command, &(bool){0});
    if (obstacle)
        notice(NOTICE_WARNING, "nothing was protected: the shim cannot reach '%s': %s", command,
               obstacle);
    else if (settings()->log > NOTICE_LOSS && launch_speaks()) /* often rank 0 alone saves */
        notice(NOTICE_WARNING, "nothing was protected: no checkpoint was saved. If one was, its "
                               "name or place is not covered: see --include and --dir");
}

static int end_as(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    /* A shell stops a loop only if its child died of Ctrl-C itself. */
    if (WTERMSIG(status) == SIGINT) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    return STATUS_SIGNALLED + WTERMSIG(status);
}

static int run_run(const struct invocation *call)
{
    AUTO_FREE char *preload = preload_value();
    if (!preload)
        return EXIT_FAILED;
    export_settings(call);
    char report[PATH_MAX];
    const char *temp = getenv("TMPDIR");
    snprintf(report, sizeof report, "%s/.ckptsafe-run-XXXXXX",
             temp && *temp == '/' ? temp : "/tmp");
    int fd = mkostemp(report, O_CLOEXEC), failure;
    if (fd < 0)
        *report = '\0';
    else
        setenv(REPORT_VARIABLE, report, 1);
    cleanup_close(&fd);

    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(PASSED_ON); i++)
        sigaddset(&awaited, PASSED_ON[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    int64_t started = clock_wall();
    pid_t pid = start(call->arguments, preload, &before, &failure);
    if (failure) {
        unlink(report);
        fail_with(failure, "cannot run '%s'", call->arguments[0]);
        return failure == -ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
    }
    int status = wait_for(pid, &awaited);
    /* A signal that was meant for the program, and came as it ended, is not one for us. */
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    sum_up_all(report, call->arguments[0], started, status ? pid : 0);
    return end_as(status);
}

const struct command COMMAND_RUN = {
    .name = "run",
    .arguments = "-- COMMAND [ARGUMENT...]",
    .summary = "run a program with its checkpoints protected",
    .details = "Runs COMMAND with libckptsafe.so preloaded, and passes on its signals and exit "
               "status.\nWhen it ends, recovers a checkpoint that it left half-saved, and sums up. "
               "Each option\nsets the CKPTSAFE_ variable of its name.",
    .least = 1,
    .most = ANY_NUMBER,
    .takes_settings = true,
    .run = run_run,
};
