/* The calls that start another program, which may inherit a file that is being saved, and those
 * that end this one without its exit handlers. */
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/lifecycle.h"
#include "preload/open_file.h"
#include "preload/spool/blind_children.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>

__attribute__((used)) static void *before_vfork(void)
{
    void *next = NEXT_AS(void *, "vfork");
    guard_vforked = guard_started;
    return next;
}

/* Parent and child both return from vfork(), so no frame of ours may lie above it. */
__asm__(".text\n.globl vfork\n.type vfork, %function\nvfork:\n"
#ifdef __x86_64__
        "endbr64\nsub $8, %rsp\ncall before_vfork\nadd $8, %rsp\njmp *%rax\n"
#else
        "hint 34\nstr x30, [sp, -16]!\nbl before_vfork\nldr x30, [sp], 16\nmov x16, x0\nbr x16\n"
#endif
        ".size vfork, . - vfork");

#define BEFORE(type, name, parameters, arguments, action) \
    WRAP(type, name, parameters)                          \
    {                                                     \
        action;                                           \
        return NEXT(name) arguments;                      \
    }

/* The list goes on the stack, since a vfork child must leave the heap alone. */
#define EXEC_LIST(name, call)                                   \
    WRAP(int, name, (const char *path, const char *first, ...)) \
    {                                                           \
        va_list args;                                           \
        size_t count = 1;                                       \
        va_start(args, first);                                  \
        while (first && va_arg(args, char *))                   \
            count++;                                            \
        va_end(args);                                           \
        char **argv = alloca((count + 1) * sizeof *argv);       \
        argv[0] = (char *)first;                                \
        va_start(args, first);                                  \
        for (size_t i = 1; first && i <= count; i++)            \
            argv[i] = va_arg(args, char *);                     \
        int result = call;                                      \
        va_end(args);                                           \
        return result;                                          \
    }

WRAP(void, _exit, (int status))
{
    lifecycle_before_quick_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

WRAP(void, _Exit, (int status))
{
    wrap__exit(status);
}

// clang-format off
#define EXEC(name, parameters, arguments, path, envp) BEFORE(int, name, parameters, arguments, (blind_child_wait(path, argv, envp), lifecycle_before_exec()))
#define SPAWN(name) BEFORE(int, name, (pid_t *pid, const char *path, const void *actions, const void *attributes, char *const argv[], char *const envp[]), (pid, path, actions, attributes, argv, envp), (blind_child_wait(path, argv, envp), open_file_note_child()))

EXEC(execve, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp), path, envp)
EXEC(execvpe, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp), path, envp)
EXEC(execv, (const char *path, char *const argv[]), (path, argv), path, environ)
EXEC(execvp, (const char *path, char *const argv[]), (path, argv), path, environ)
EXEC(fexecve, (int fd, char *const argv[], char *const envp[]), (fd, argv, envp), "", envp)
EXEC(execveat, (int dir, const char *path, char *const argv[], char *const envp[], int flags), (dir, path, argv, envp, flags), path, envp)
SPAWN(posix_spawn) SPAWN(posix_spawnp)
BEFORE(int, system, (const char *command), (command), open_file_note_child())
BEFORE(FILE *, popen, (const char *command, const char *mode), (command, mode), open_file_note_child())
EXEC_LIST(execl, wrap_execv(path, argv))
EXEC_LIST(execlp, wrap_execvp(path, argv))
EXEC_LIST(execle, wrap_execve(path, argv, va_arg(args, char **)))
