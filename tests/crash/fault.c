/* Runs a command, and interferes with its system calls on files: in all its threads and children,
 * under one count. x86-64 only.
 *
 *   fault LOG PRELOAD ACTION AT NAMES COMMAND...
 *
 * Calls are counted from 1 if their name is in NAMES ("all"; "changes": those that can change a
 * file; or a list such as "link,linkat"). Not counted are the loader's, the three standard streams
 * and files named *.input. AT is a number, or "N+" for that call and all later ones of its name.
 *
 *   none     only log
 *   kill     kill every process before the call
 *   stop     stop this program, and so the command, before the call, until SIGCONT
 *   skip     report success without making the call
 *   short    read or write half of what was asked
 *   ERRNO    fail with this number
 *
 * LOG gets a line for each call: name, count (0 if not counted), "!" if it was interfered with,
 * result, flags and two paths, separated by tabs. Ends as the command's first process did. */
#include "sys/base.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define TASKS_MAX 256

/* A letter for each argument: f, a descriptor; d, a folder's, for the path that follows; p, a path;
 * o, flags; n, a length. */
#define CALL(name, arguments, changes)        \
    {                                         \
        SYS_##name, #name, arguments, changes \
    }
static const struct call {
    long number;
    const char *name, *arguments;
    bool changes;
} calls[] = {
    CALL(open, "po", true),
    CALL(openat, "dpo", true),
    CALL(write, "f-n", true),
    CALL(pwrite64, "f-n", true),
    CALL(writev, "f", true),
    CALL(pwritev, "f", true),
    CALL(copy_file_range, "--f-n", true),
    CALL(sendfile, "f--n", true),
    CALL(ioctl, "fo", true),
    CALL(ftruncate, "f", true),
    CALL(fallocate, "f", true),
    CALL(fsync, "f", true),
    CALL(fdatasync, "f", true),
    CALL(syncfs, "f", true),
    CALL(rename, "pp", true),
    CALL(renameat, "dpdp", true),
    CALL(renameat2, "dpdpo", true),
    CALL(link, "pp", true),
    CALL(linkat, "dpdp", true),
    CALL(symlink, "-p", true),
    CALL(symlinkat, "-dp", true),
    CALL(unlink, "p", true),
    CALL(unlinkat, "dp", true),
    CALL(rmdir, "p", true),
    CALL(mkdir, "p", true),
    CALL(mkdirat, "dp", true),
    CALL(chmod, "p", true),
    CALL(fchmod, "f", true),
    CALL(fchmodat, "dp", true),
    CALL(fchown, "f", true),
    CALL(fsetxattr, "f", true),
    CALL(fremovexattr, "f", true),
    CALL(utimensat, "dp", true),
    CALL(sync_file_range, "f", false),
    CALL(read, "f-n", false),
    CALL(pread64, "f-n", false),
    CALL(close, "f", false),
    CALL(lseek, "f", false),
    CALL(fcntl, "f", false),
    CALL(flock, "f", false),
    CALL(fstat, "f", false),
    CALL(stat, "p", false),
    CALL(lstat, "p", false),
    CALL(newfstatat, "dp", false),
    CALL(statx, "dp", false),
    CALL(access, "p", false),
    CALL(faccessat, "dp", false),
    CALL(faccessat2, "dp", false),
    CALL(readlink, "p", false),
    CALL(readlinkat, "dp", false),
    CALL(getdents64, "f", false),
    CALL(fstatfs, "f", false),
    CALL(statfs, "p", false),
    CALL(fgetxattr, "f", false),
    CALL(getcwd, "", false),
    CALL(clone, "", false),
    CALL(clone3, "", false),
};

static struct task {
    pid_t id;
    const struct call *call; /* the one that it is in */
    long count;
    bool hit;
    unsigned long long flags, length, *length_register;
    char paths[2][PATH_MAX];
} tasks[TASKS_MAX];

static struct {
    FILE *log;
    const char *action, *names;
    long at, count;
    bool for_good;
    const struct call *first_hit;
} plan;

static struct user_regs_struct registers;
static unsigned long long *const argument_registers[] = {
    &registers.rdi, &registers.rsi, &registers.rdx, &registers.r10, &registers.r8,
};

static struct task *task_of(pid_t id)
{
    for (size_t i = 0; i < 2 * TASKS_MAX; i++) {
        struct task *task = &tasks[i % TASKS_MAX];
        if (task->id == (i < TASKS_MAX ? id : 0)) {
            task->id = id;
            return task;
        }
    }
    abort();
}

static void path_of_descriptor(pid_t id, int fd, char *path)
{
    char link[64];
    snprintf(link, sizeof link, fd == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", id, fd);
    ssize_t length = readlink(link, path, PATH_MAX / 2 - 2);
    path[MAX(length, 0)] = '\0';
}

static void path_at(pid_t id, int dir, uintptr_t address, char *path)
{
    char name[PATH_MAX / 2] = "";
    /* A read that crosses into an unmapped page still gives what came before it. */
    struct iovec here = {name, sizeof name - 1};
    struct iovec there = {(void *)address, sizeof name - 1}; /* NOLINT(performance-no-int-to-ptr) */
    process_vm_readv(id, &here, 1, &there, 1, 0);
    path[0] = '\0';
    if (name[0] != '/')
        path_of_descriptor(id, dir, path);
    size_t length = strlen(path);
    snprintf(path + length, PATH_MAX - length, "%s%s", length && name[0] ? "/" : "", name);
}

/* False for a call on a standard stream. */
static bool read_arguments(struct task *task)
{
    int dir = AT_FDCWD, paths = 0;
    bool on_stream = false;
    task->paths[0][0] = task->paths[1][0] = '\0';
    task->flags = 0;
    task->length_register = NULL;
    for (size_t i = 0; task->call->arguments[i]; i++) {
        char letter = task->call->arguments[i];
        unsigned long long value = *argument_registers[i];
        on_stream |= (letter == 'f' || letter == 'd') && (unsigned)value <= STDERR_FILENO;
        if (letter == 'f')
            path_of_descriptor(task->id, (int)value, task->paths[paths++]);
        else if (letter == 'd')
            dir = (int)value;
        else if (letter == 'p')
            path_at(task->id, dir, value, task->paths[paths++]);
        else if (letter == 'o')
            task->flags = (unsigned)value;
        else if (letter == 'n')
            task->length_register = argument_registers[i];
    }
    return !on_stream;
}

static bool is_counted(const struct task *task)
{
    const char *path = task->paths[0], *name = task->call->name;
    if (str_ends(path, ".so") || strstr(path, ".so.") || str_ends(path, ".input"))
        return false;
    if (str_equal(plan.names, "changes"))
        return task->call->changes &&
               (!str_starts(name, "open") || (task->flags & (O_CREAT | O_TRUNC)));
    for (const char *at = plan.names; (at = strstr(at, name)); at++)
        if ((at == plan.names || at[-1] == ',') && strchr(",", at[strlen(name)]))
            return true;
    return str_equal(plan.names, "all");
}

static void log_call(const struct task *task, long result)
{
    fprintf(plan.log, "%s\t%ld\t%s\t%ld\t%llu\t%s\t%s\n", task->call->name, task->count,
            task->hit ? "!" : "", result, task->flags, task->paths[0], task->paths[1]);
}

/* A list of names fails as one; among all calls, one kind does. */
static bool is_hit(const struct task *task)
{
    if (task->count == plan.at)
        plan.first_hit = task->call;
    return task->count == plan.at || (plan.for_good && task->count > plan.at &&
                                      (task->call == plan.first_hit || strchr(plan.names, ',')));
}

static void enter(struct task *task)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == (long)registers.orig_rax)
            task->call = &calls[i];
    if (!task->call)
        return;
    task->count = read_arguments(task) && is_counted(task) ? ++plan.count : 0;
    task->hit = task->count && !str_equal(plan.action, "none") && is_hit(task);
    if (!task->hit)
        return;
    if (str_equal(plan.action, "kill")) {
        log_call(task, -ESRCH);
        for (size_t i = 0; i < TASKS_MAX; i++)
            if (tasks[i].id)
                kill(tasks[i].id, SIGKILL);
    } else if (str_equal(plan.action, "stop")) {
        raise(SIGSTOP);
    } else if (str_equal(plan.action, "short")) {
        if ((task->hit = task->length_register != NULL)) {
            task->length = *task->length_register;
            *task->length_register = (task->length + 1) / 2;
        }
    } else if (task->call->number != SYS_close) { /* which closes even when it fails */
        registers.orig_rax = -1ULL;
    }
    ptrace(PTRACE_SETREGS, task->id, NULL, &registers);
}

static void leave(struct task *task)
{
    if (task->hit && !str_equal(plan.action, "stop")) {
        if (str_equal(plan.action, "short"))
            *task->length_register = task->length;
        else
            registers.rax = (unsigned long long)-strtol(plan.action, NULL, 10);
        ptrace(PTRACE_SETREGS, task->id, NULL, &registers);
    }
    log_call(task, (long)registers.rax);
    task->call = NULL;
}

static void resume(pid_t id, int status)
{
    struct task *task = task_of(id);
    long signal = WSTOPSIG(status);
    struct __ptrace_syscall_info info;
    if (plan.first_hit && str_equal(plan.action, "kill")) /* one that was just being born */
        kill(id, SIGKILL);
    if (signal == (SIGTRAP | 0x80) && ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof info, &info) > 0 &&
        ptrace(PTRACE_GETREGS, id, NULL, &registers) == 0) {
        if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
            enter(task);
        else if (task->call)
            leave(task);
    }
    ptrace(PTRACE_SYSCALL, id, NULL, (signal & 0x7f) == SIGTRAP || signal == SIGSTOP ? 0 : signal);
}

int main(int argc, char **argv)
{
    if (argc < 7 || !(plan.log = fopen(argv[1], "we")))
        return 125;
    plan.action = argv[3];
    plan.at = strtol(argv[4], NULL, 10);
    plan.for_good = str_ends(argv[4], "+");
    plan.names = argv[5];
    pid_t first = fork();
    if (first == 0) {
        setenv("LD_PRELOAD", argv[2], 1);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(argv[6], argv + 6);
        _exit(125);
    }
    int status, ending = 125;
    waitpid(first, &status, 0);
    ptrace(PTRACE_SETOPTIONS, first, NULL,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
               PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC);
    resume(first, status);
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status)) {
            resume(id, status);
            continue;
        }
        *task_of(id) = (struct task){0};
        /* A crash in any process shows, whatever the first one makes of it. */
        if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
            fprintf(stderr, "fault: crashed by signal %d\n", WTERMSIG(status));
        if (id == first)
            ending = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return ending;
}
