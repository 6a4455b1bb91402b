#include "upkeep/heal/run_watch.h"

#include "fold/history_access.h"
#include "ledger/last_good.h"
#include "rollback/recovery.h"
#include "store/keeper_socket.h"
#include "store/log/store_clock.h"
#include "sys/clock.h"
#include "upkeep/bad_checkpoints.h"
#include "upkeep/health.h"

static bool has_found(const struct run_watch *watch, const char *dir, const struct history *history,
                      uint32_t experiment)
{
    VEC_EACH (bad, &watch->found) {
        const struct version *version = history_version(history, bad->version);
        if (bad->dir == dir && version && version->experiment == experiment)
            return true;
    }
    return false;
}

/* A run that has ended will not come back. A leap of the weights alone is too little to go on. */
static bool is_proof(const struct version *live, bool has_ended)
{
    return version_went_bad(live) ||
           (has_ended && version_is_past_spike(live) && live->spike->of != RISE_OF_CHANGE);
}

static void search(struct run_watch *watch, const char *dir, const struct history *history,
                   bool has_ended)
{
    VEC_EACH (version, &history->versions) {
        const struct version *live = bad_checkpoints_live_at(history, *version);
        if (live && is_proof(live, has_ended) && live->origin &&
            run_trail_has_writer(watch->trail, live->origin->writer) &&
            !has_found(watch, dir, history, live->experiment) &&
            VEC_PUSH(&watch->found, (struct bad_save){dir, live->number}) == 0)
            watch->tell(history, live);
    }
}

static bool has_news(struct watched_directory *directory, const char *dir)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    int64_t clock = store_open(dir, false, &store) < 0 ? 0 : store_clock_read(&store);
    return TAKE(directory->clock, clock) != clock;
}

/* Returns whether more is to come without another save. */
static int catch_up(struct history *history, const struct pace *pace)
{
    AUTO_FOLD struct fold fold = {.patient = true};
    if (!store_in_place(&history->store))
        return -ENOENT;
    if (keeper_running(&history->store)) {
        TRY(history_refresh(history));
        return true;
    }
    history->patience = SECOND; /* the program's signals wait meanwhile */
    TRY(history_fold(history, &fold));
    TRY(health_check_versions(history, pace));
    return fold.open_events > 0;
}

static void look_in(struct run_watch *watch, struct watched_directory *directory, const char *dir)
{
    if (!directory->history && !has_news(directory, dir))
        return;
    int more = directory->history ? 0 : history_open(dir, false, &directory->history);
    if (more == 0)
        more = catch_up(directory->history, watch->pace);
    uint64_t state = more < 0 ? 0 : directory->history->segments.count + watch->trail->offset;
    if (more < 0)
        directory->clock = 0;
    else if ((TAKE(directory->searched, state) != state || !more) &&
             bad_checkpoints_update(directory->history) == 0)
        search(watch, dir, directory->history, false);
    if (more <= 0)
        history_cleanup(&directory->history);
}

void run_watch_look(struct run_watch *watch)
{
    run_trail_read(watch->trail);
    for (size_t i = 0; i < watch->trail->directories.count; i++) {
        const struct trail_directory *told = &watch->trail->directories.items[i];
        if (i == watch->directories.count &&
            VEC_PUSH(&watch->directories, (struct watched_directory){0}) < 0)
            return;
        if (told->saved)
            look_in(watch, &watch->directories.items[i], told->path);
    }
}

static int look_at_end_in(struct run_watch *watch, const char *dir, uint32_t failed_root,
                          bool by_itself)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FOLD struct fold fold = {.patient = true, .prompt = true};
    TRY(history_open(dir, false, &history));
    TRY(recovery_run(history, &(struct recovery){.patient = true, .failed_root = failed_root}));
    TRY(history_fold(history, &fold));
    TRY(bad_checkpoints_judge(history, watch->pace));
    search(watch, dir, history, by_itself);
    return 0;
}

void run_watch_look_at_end(struct run_watch *watch, uint32_t failed_root)
{
    bool by_itself = !watch->found.count;
    run_trail_read(watch->trail);
    VEC_EACH (told, &watch->trail->directories)
        if (told->saved)
            look_at_end_in(watch, told->path, failed_root, by_itself);
}

void run_watch_clear(struct run_watch *watch)
{
    VEC_EACH (directory, &watch->directories)
        history_cleanup(&directory->history);
    VEC_FREE(&watch->directories);
    VEC_FREE(&watch->found);
}
