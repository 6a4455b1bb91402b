#include "cli/program_drain.h"

#include "cli/drain_progress.h"
#include "cli/output.h"
#include "report/spool_status.h"
#include "spool/markers.h"
#include "spool/owners.h"
#include "store/problem.h"
#include "store/settings.h"
#include "sys/file.h"
#include "upkeep/drain/store_spools.h"

struct waiting {
    struct program_drain *drain;
    struct drain_progress progress;
    VEC(struct stamp) saves; /* of the files that it waits for */
};

void program_drain_check_spool(void)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    if (!settings()->spool)
        return;
    int result = spool_open(settings()->spool, true, &spool);
    if (result < 0 || (result = spool_failure(settings()->spool)) < 0)
        notice(NOTICE_WARNING, "saves will go direct, as '%s' cannot be a spool: %s",
               settings()->spool, spool_strerror(result));
}

/* A process tells the trail of its first entry that a store knows of. */
static bool is_of_program(void *context, const struct spool *spool, const struct spool_entry *entry)
{
    const struct program_drain *drain = ((struct waiting *)context)->drain;
    return run_trail_has_writer(drain->trail, entry->owner) ||
           ((!entry->log || !drain->trail->path) &&
            (entry->time >= drain->started || (entry->flags & SPOOLED_OPEN)) &&
            !owner_is_alive(spool, entry->owner));
}

static int show_and_take_signals(void *context, uint64_t done, uint64_t total)
{
    struct waiting *waiting = context;
    struct protected_program *program = waiting->drain->program;
    int earlier = TAKE(program->told_to_end, 0);
    protected_program_wait(program, 0);
    if (program->told_to_end == SIGINT || program->told_to_end == SIGQUIT) {
        waiting->drain->interrupted = program->told_to_end;
        return -EINTR;
    }
    program->told_to_end = program->told_to_end ? program->told_to_end : earlier;
    return drain_progress_step(&waiting->progress, done, total);
}

static int note_saves(struct spool *spool, struct waiting *waiting)
{
    SPOOL_LOCKED(spool, false);
    VEC_EACH (entry, &spool->queue->entries)
        if (entry->turn && entry->kind == SPOOL_SAVE && is_of_program(waiting, spool, entry))
            TRY(VEC_PUSH(&waiting->saves, entry->after));
    return 0;
}

static int check_none_is_stale(const struct spool *spool, const struct waiting *waiting)
{
    AUTO_STRINGS strings stale = {0};
    struct stamp stamp;
    size_t count = 0;
    spool_stale_files(spool, &stale);
    VEC_EACH (path, &stale) {
        if (stamp_at(AT_FDCWD, *path, &stamp) < 0)
            continue;
        VEC_EACH (save, &waiting->saves)
            count += stamp_unchanged(save, &stamp);
    }
    return count
               ? problem_say(waiting->drain->why,
                             "%zu file%s that '%s' saved could not drain: see '%s/" SPOOL_STALE "'",
                             count, plural(count), *waiting->drain->program->argv, spool->path)
               : 0;
}

static int await_entries(struct program_drain *drain, struct spool *spool)
{
    struct waiting waiting = {.drain = drain};
    note_saves(spool, &waiting);
    int result = drain_wait(spool,
                            (struct drain_goal){.step = show_and_take_signals,
                                                .context = &waiting,
                                                .includes = is_of_program},
                            drain->why);
    drain_progress_end(&waiting.progress);
    if (result == 0)
        result = check_none_is_stale(spool, &waiting);
    VEC_FREE(&waiting.saves);
    if (drain->interrupted) {
        drainer_start(spool);
        problem_say(drain->why, "stopped waiting: the last saves are only in the spool in '%s'",
                    spool->dir);
        problem_hint(drain->why, "the drain goes on while this host is up, and `ckptsafe drain` "
                                 "waits for it");
    }
    return result;
}

static bool has_markers(const char *dir)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_STRINGS strings names = {0};
    struct marker marker;
    if (store_open(dir, false, &store) == 0)
        store_list(&store, FOLDER_LOGS, &names);
    VEC_EACH (name, &names)
        if (marker_parse(*name, &marker))
            return true;
    return false;
}

/* A job script may have set a spool of its own. */
static void find_spools(struct run_trail *trail, strings *dirs)
{
    run_trail_read(trail);
    if (settings()->spool)
        strings_add(dirs, settings()->spool);
    VEC_EACH (directory, &trail->directories) {
        AUTO_HISTORY struct history *history = NULL;
        AUTO_STRINGS strings found = {0};
        if (directory->saved && has_markers(directory->path) &&
            history_open(directory->path, false, &history) == 0)
            store_spools_find(history, &found);
        VEC_EACH (dir, &found)
            if (!strings_have(dirs, *dir))
                strings_add(dirs, *dir);
    }
}

/* What a process has given up itself does not count: it has said so, and gone on to later saves. */
static int check_none_is_out_of_reach(const struct program_drain *drain, const char *dir)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_LOGS struct logs logs = {0};
    if (has_markers(dir) && history_open(dir, false, &history) == 0)
        logs_load_spooling(history, &logs);
    VEC_EACH (each, &logs.all) {
        const struct log *log = *each;
        if (!log->ended || !log->spooled || log->spool_here || log->spool_user != geteuid() ||
            !run_trail_has_writer(drain->trail, log->id))
            continue;
        int error = spool_failure(log->spool);
        problem_say(drain->why, "the last saves to '%s' cannot drain from the spool in '%s': %s",
                    dir, log->spool, error ? strerror(-error) : "it has gone");
        return problem_hint(drain->why, "if the spool comes back, run `ckptsafe drain`; else a "
                                        "resume gets the last checkpoint that had drained");
    }
    return 0;
}

int program_drain_await(struct program_drain *drain)
{
    AUTO_STRINGS strings dirs = {0};
    find_spools(drain->trail, &dirs);
    VEC_EACH (dir, &dirs) {
        AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
        if (drain->error || spool_open(*dir, false, &spool) < 0)
            continue;
        /* The signal that has preempted the job may have ended the reader of our stderr. */
        sighandler_t before = signal(SIGPIPE, SIG_IGN);
        drain->error = await_entries(drain, &spool);
        signal(SIGPIPE, before);
        if (drain->error && !drain->interrupted && spool_failure(*dir)) {
            drain->error = 0;
            buf_free(drain->why);
        }
    }
    VEC_EACH (directory, &drain->trail->directories)
        if (!drain->error && directory->saved)
            drain->error = check_none_is_out_of_reach(drain, directory->path);
    return drain->error;
}
