#include "sys/command.h"

#include "sys/base.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

static int start_with(char *const variables[], const char *const argv[], const int streams[3],
                      pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = 0;
    for (int stream = 0; stream < 3 && !error; stream++)
        if (streams[stream] >= 0)
            error = posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
    if (!error)
        error = posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

int command_start(const char *const argv[], const int streams[3], pid_t *pid)
{
    return start_with(environ, argv, streams, pid);
}

int command_run(const char *const argv[], const int streams[3])
{
    return command_run_with(environ, argv, streams);
}

int command_run_with(char *const variables[], const char *const argv[], const int streams[3])
{
    pid_t pid = 0;
    int status;
    TRY(start_with(variables, argv, streams, &pid));
    TRY(sys_result(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0))));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
