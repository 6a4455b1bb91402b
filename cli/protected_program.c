#include "cli/protected_program.h"

#include "sys/file.h"

#include <signal.h>
#include <sys/wait.h>

#define STATUS_SIGNALLED 128

static const int PASSED_ON[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
                                SIGALRM, SIGURG, SIGXCPU, SIGWINCH, SIGCONT};

static pid_t start_program(char **argv, const char *preload, const sigset_t *mask)
{
    int channel[2];
    if (pipe2(channel, O_CLOEXEC) < 0)
        return last_error();
    pid_t pid = fork();
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        setenv("LD_PRELOAD", preload, 1);
        execvp(argv[0], argv);
        file_write_all(channel[1], &(int){last_error()}, sizeof(int));
        _exit(STATUS_NOT_FOUND);
    }
    int failure = pid < 0 ? last_error() : 0;
    close(channel[1]);
    if (pid > 0 && read(channel[0], &failure, sizeof failure) > 0)
        waitpid(pid, NULL, 0);
    close(channel[0]);
    return failure ? failure : pid;
}

/* As a container's first process we inherit orphans, such as the keeper, so any child is reaped. */
static int wait_passing_signals(pid_t pid, const sigset_t *awaited)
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

int protected_program_run(char **argv, const char *preload, pid_t *pid)
{
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(PASSED_ON); i++)
        sigaddset(&awaited, PASSED_ON[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    TRY(*pid = start_program(argv, preload, &before));
    int status = wait_passing_signals(*pid, &awaited);
    /* A signal that was meant for the program, and came as it ended, is not one for us. */
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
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
