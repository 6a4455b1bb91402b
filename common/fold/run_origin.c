#include "fold/run_origin.h"

#include "ledger/record_writing.h"
#include "store/log/git_head.h"
#include "sys/clock.h"
#include "sys/command.h"

#include <signal.h>
#include <sys/wait.h>

#define GIT_PATIENCE (10 * SECOND)
/* Later than this, the working tree no longer says how it was at the save. */
#define FRESH_FOR (120 * SECOND)

/* 1, 0, or -1 if git cannot say. */
static int git_is_dirty(const char *directory, const char *commit)
{
    const char *argv[] = {"git",
                          "--no-optional-locks",
                          "-c",
                          "core.fsmonitor=false",
                          "-C",
                          directory,
                          "diff",
                          "--quiet",
                          "--no-ext-diff",
                          "--no-textconv",
                          commit,
                          "--",
                          NULL};
    AUTO_CLOSE int null = file_open_at(AT_FDCWD, "/dev/null", O_RDWR, 0);
    pid_t pid;
    int status = -1;
    if (null < 0 || command_start(argv, (int[]){null, null, null}, &pid) < 0)
        return -1;
    for (int64_t start = clock_steady(); waitpid(pid, &status, WNOHANG) == 0;
         clock_sleep(2 * MILLISECOND))
        if (clock_steady() - start > GIT_PATIENCE)
            kill(pid, SIGKILL);
    return WIFEXITED(status) && WEXITSTATUS(status) <= 1 ? WEXITSTATUS(status) : -1;
}

int run_origin_stage(struct history *history, const struct log *log, const struct origin **origin)
{
    if (!map_get(&history->origins, log->id)) {
        struct origin fresh = log->origin;
        struct stat directory;
        /* git runs what a repository's settings name, so it is started only for our own log of this
         * boot, in a directory of our own, and never for a store that came from elsewhere. */
        if (log->local && log->is_mine && log->idle < FRESH_FOR && fresh.cwd && fresh.commit &&
            git_is_commit_name(fresh.commit) && stat(fresh.cwd, &directory) == 0 &&
            directory.st_uid == geteuid())
            fresh.dirty = git_is_dirty(fresh.cwd, fresh.commit);
        TRY(stage_origin(history, &fresh));
    }
    *origin = map_get(&history->origins, log->id);
    return 0;
}
