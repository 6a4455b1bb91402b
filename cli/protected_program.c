#include "cli/protected_program.h"

#include "sys/clock.h"
#include "sys/file.h"
#include "sys/path.h"

#include <stdio.h>
#include <sys/wait.h>

#define STATUS_SIGNALLED 128
#define LOOK_EVERY (20 * MILLISECOND)
/* A killed process may take long to give back its memory, or wait for a disk or a GPU. */
#define DEATH_TAKES_AT_MOST (300 * SECOND)

static const int PASSED_ON[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
                                SIGALRM, SIGURG, SIGXCPU, SIGWINCH, SIGCONT};

void protected_program_begin(struct protected_program *program)
{
    sigemptyset(&program->awaited);
    sigaddset(&program->awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(PASSED_ON); i++)
        sigaddset(&program->awaited, PASSED_ON[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &program->awaited, &program->before);
}

void protected_program_end(struct protected_program *program)
{
    /* A signal that was meant for the program, and came as it ended, is not one for us. */
    while (sigtimedwait(&program->awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &program->before, NULL);
    VEC_FREE(&program->strangers);
    VEC_FREE(&program->stopping);
}

int protected_program_keep_in_reach(struct protected_program *program)
{
    TRY(descendants_keep_orphans());
    return descendants_list(&program->strangers, NULL, NULL);
}

int protected_program_start(struct protected_program *program)
{
    int channel[2];
    TRY(sys_result(pipe2(channel, O_CLOEXEC)));
    pid_t pid = fork();
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, &program->before, NULL);
        setenv("LD_PRELOAD", program->preload, 1);
        execvp(program->argv[0], program->argv);
        file_write_all(channel[1], &(int){last_error()}, sizeof(int));
        _exit(STATUS_NOT_FOUND);
    }
    int failure = pid < 0 ? last_error() : 0;
    close(channel[1]);
    if (pid > 0 && read(channel[0], &failure, sizeof failure) > 0)
        waitpid(pid, NULL, 0);
    close(channel[0]);
    program->pid = pid;
    program->running = !failure;
    return failure;
}

/* Whether it is one that we pass on, and that would have ended this process. Under nohup, a SIGHUP
 * would not. */
static bool asks_to_end(const struct protected_program *program, int number)
{
    struct sigaction action;
    return sigismember(&program->awaited, number) == 1 && number != SIGCHLD && number != SIGURG &&
           number != SIGWINCH && number != SIGCONT && sigaction(number, NULL, &action) == 0 &&
           action.sa_handler != SIG_IGN;
}

static void take_signal(struct protected_program *program, const siginfo_t *info)
{
    int number = info->si_signo;
    /* What the program or the terminal sends reaches the whole group, so the program has it. */
    if (number == SIGCHLD || info->si_pid == program->pid ||
        pids_have(&program->stopping, info->si_pid))
        return;
    bool from_terminal =
        info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
    if (program->running && !from_terminal)
        kill(program->pid, number);
    if (asks_to_end(program, number))
        program->told_to_end = number;
}

/* The signal that ended a program, or by its shell's account a child of it; or 0. */
static int fatal_signal(int status)
{
    return WIFSIGNALED(status) ? WTERMSIG(status) : MAX(0, WEXITSTATUS(status) - STATUS_SIGNALLED);
}

/* We may inherit orphans, such as the keeper, so any child is reaped. Returns whether the program
 * was among them. */
static bool reap(struct protected_program *program)
{
    bool was_running = program->running;
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        VEC_EACH (stranger, &program->strangers)
            *stranger = *stranger == ended ? 0 : *stranger;
        if (ended != program->pid || !TAKE(program->running, false))
            continue;
        program->status = status;
        if (!pids_have(&program->stopping, ended) && asks_to_end(program, fatal_signal(status)))
            program->told_to_end = fatal_signal(status);
    }
    return was_running && !program->running;
}

void protected_program_wait(struct protected_program *program, int64_t duration)
{
    for (int64_t start = clock_steady();;) {
        siginfo_t info;
        struct timespec left = timespec_of(MAX(0, duration - (clock_steady() - start)));
        int number = sys_result(sigtimedwait(&program->awaited, &info, &left));
        if (number > 0)
            take_signal(program, &info);
        if (reap(program) || number == -EAGAIN)
            return;
    }
}

static bool is_keeper(pid_t pid)
{
    char path[32];
    AUTO_BUF struct buf line = {0};
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    file_load_at(AT_FDCWD, path, 64 * KIB, &line);
    const char *word = buf_text(&line), *end = word + line.length;
    if (!str_equal(path_base(word), "ckptsafe"))
        return false;
    for (int i = 0; i < 3 && word < end; i++) /* ckptsafe -C DIR keeper */
        word += strlen(word) + 1;
    return word < end && str_equal(word, "keeper");
}

static bool is_spared(pid_t pid, const void *program)
{
    return pids_have(&((const struct protected_program *)program)->strangers, pid) ||
           is_keeper(pid);
}

/* Returns one that we may not signal, or 0. */
static pid_t signal_all(const pids *list, int number)
{
    pid_t forbidden = 0;
    VEC_EACH (pid, list)
        forbidden = kill(*pid, number) < 0 && errno == EPERM ? *pid : forbidden;
    return forbidden;
}

int protected_program_stop(struct protected_program *program, int64_t grace)
{
    AUTO_VEC pids left = {0};
    TRY(descendants_list(&program->stopping, is_spared, program));
    signal_all(&program->stopping, SIGTERM);
    signal_all(&program->stopping, SIGCONT);
    /* One look can miss a process whose parent ends just then. */
    for (int64_t start = clock_steady(), empty_looks = 0; empty_looks < 2;) {
        protected_program_wait(program, LOOK_EVERY);
        TRY(descendants_list(&left, is_spared, program));
        empty_looks = left.count || program->running ? 0 : empty_looks + 1;
        int64_t overdue = clock_steady() - start - grace;
        pid_t forbidden = overdue >= 0 ? signal_all(&left, SIGKILL) : 0;
        if (forbidden || overdue > DEATH_TAKES_AT_MOST)
            return forbidden ? forbidden : left.count ? left.items[0] : program->pid;
    }
    program->stopping.count = 0;
    return 0;
}

int protected_program_exit_status(int status)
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
