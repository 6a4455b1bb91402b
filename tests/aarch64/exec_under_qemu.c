/* Preloaded into Criterion and the command, which both execute their own program again. The host's
 * kernel cannot do that for another architecture, so this executes $QEMU with the program. */
#include "sys/base.h"
#include "sys/raw_call.h"

#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>

#define WORDS_MAX 64
#define EXPORTED __attribute__((visibility("default")))

/* The host's programs could not load this. qemu sets it anew for each program of the guest. */
__attribute__((constructor)) static void hide_from_host(void)
{
    unsetenv("LD_PRELOAD");
}

struct command {
    char *words[WORDS_MAX + 2];
    char program[PATH_MAX];
};

/* False for any other program than this one. */
static bool emulate(const char *path, char *const argv[], struct command *command)
{
    char self[PATH_MAX];
    *command = (struct command){.words = {getenv("QEMU"), command->program}};
    for (int i = 1; i < WORDS_MAX && argv[i]; i++)
        command->words[i + 1] = argv[i];
    return realpath("/proc/self/exe", self) && realpath(path, command->program) &&
           str_equal(self, command->program);
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    struct command command;
    errno = (int)-(emulate(path, argv, &command)
                       ? RAW_CALL(SYS_execve, command.words[0], command.words, envp, 0)
                       : RAW_CALL(SYS_execve, path, argv, envp, 0));
    return -1;
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const argv[],
                          char *const envp[])
{
    struct command command;
    if (emulate(file, argv, &command))
        return posix_spawn(pid, command.words[0], actions, attributes, command.words, envp);
    __typeof__(&posix_spawnp) next = dlsym(RTLD_NEXT, "posix_spawnp");
    return next(pid, file, actions, attributes, argv, envp);
}
