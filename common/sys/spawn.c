#include "sys/spawn.h"

#include "sys/containers/vec.h"
#include "sys/raw_call.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define STACK_SIZE (64 * KIB)
#define SIGNAL_SET_SIZE (NSIG / 8)

/* Both children share our memory, errno included, so they make raw system calls only. This is not
 * on our stack, which a signal handler may leave while they run. */
struct launch {
    _Alignas(16) char program_stack[STACK_SIZE], between_stack[STACK_SIZE];
    char *const *argv;
    char **environment;
    bool detach;
    int result;
};

static void close_inherited(void)
{
    if (RAW_CALL(SYS_close_range, 3, ~0U, 0, 0) == 0)
        return;
    for (long fd = MIN(sysconf(_SC_OPEN_MAX), 1L << 16); fd >= 3; fd--)
        RAW_CALL(SYS_close, fd, 0, 0, 0);
}

static void set_all_signals(sighandler_t handler)
{
    /* As the kernel has it: the handler, and then flags, a restorer and a mask. */
    const uintptr_t action[4] = {(uintptr_t)handler};
    for (int number = 1; number < NSIG; number++)
        RAW_CALL(SYS_rt_sigaction, number, action, NULL, SIGNAL_SET_SIZE);
}

static int become_program(void *context)
{
    struct launch *launch = context;
    long null = RAW_CALL(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR, 0);
    for (int fd = 0; fd < (launch->detach ? 3 : 2); fd++)
        if (null < 0)
            RAW_CALL(SYS_close, fd, 0, 0, 0);
        else if (fd != null)
            RAW_CALL(SYS_dup3, null, fd, 0, 0);
    RAW_CALL(SYS_setsid, 0, 0, 0, 0);
    set_all_signals(SIG_IGN); /* drops what was sent to the process group that it has left */
    set_all_signals(SIG_DFL);
    RAW_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){0}, NULL, SIGNAL_SET_SIZE);
    launch->result =
        (int)RAW_CALL(SYS_execve, launch->argv[0], launch->argv, launch->environment, 0);
    return 127;
}

/* A child with no exit signal is hidden from wait() only until it execs, so this one never does.
 * Its signals stay blocked, and it does not keep our memory alive after us. */
static int go_between(void *context)
{
    struct launch *launch = context;
    RAW_CALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0);
    RAW_CALL(SYS_rt_sigaction, SIGCHLD, (uintptr_t[4]){0}, NULL, SIGNAL_SET_SIZE);
    close_inherited();
    int status = 0, pid = clone(become_program, launch->program_stack + STACK_SIZE,
                                CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
    if (pid < 0)
        launch->result = last_error();
    else if (launch->detach && launch->result == -EINTR)
        launch->result = 0;
    else if (RAW_CALL(SYS_wait4, pid, &status, 0, NULL) == pid && launch->result == -EINTR)
        launch->result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return 0;
}

/* qemu-user makes only threads and ordinary children. Such a child has a copy of our memory, which
 * is why `launch` is a shared mapping. */
static int start_go_between(struct launch *launch)
{
    char *stack = launch->between_stack + STACK_SIZE;
    int pid = sys_result(clone(go_between, stack, CLONE_VM, launch));
    return pid == -EINVAL ? sys_result(clone(go_between, stack, SIGCHLD, launch)) : pid;
}

static int spawn(char *const argv[], bool detach)
{
    AUTO_VEC VEC(char *) environment = {0};
    for (char **setting = environ; setting && *setting; setting++)
        if (!str_starts(*setting, "LD_PRELOAD="))
            TRY(VEC_PUSH(&environment, *setting));
    TRY(VEC_PUSH(&environment, NULL));
    struct launch *launch = mmap(NULL, sizeof *launch, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (launch == MAP_FAILED)
        return last_error();
    launch->argv = argv;
    launch->environment = environment.items;
    launch->detach = detach;
    launch->result = -EINTR; /* if the go-between is killed */

    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    int pid = start_go_between(launch);
    sigprocmask(SIG_SETMASK, &before, NULL);
    while (pid > 0 && RAW_CALL(SYS_wait4, pid, NULL, __WALL, NULL) == -EINTR)
        continue;
    int result = pid < 0 ? pid : launch->result;
    munmap(launch, sizeof *launch);
    return result;
}

int spawn_detached(char *const argv[])
{
    return spawn(argv, true);
}

int spawn_and_wait(char *const argv[])
{
    return spawn(argv, false);
}
