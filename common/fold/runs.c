#include "fold/runs.h"

#include "fold/evidence/acts.h"
#include "fold/evidence/experiment_index.h"
#include "fold/run_names.h"
#include "fold/spooled_writers.h"
#include "fold/stored_set.h"
#include "sets/jobs.h"
#include "sets/parts.h"
#include "sets/rotation.h"

/* No set has a role so often, so the first one lies within the acts up to there. */
#define REPEATS_LOOKED_AHEAD 3

static int run_for(struct runs *runs, struct map *by_name, const char *name, struct run **run)
{
    if ((*run = map_get(by_name, name)))
        return 0;
    if (!(*run = arena_alloc(&runs->arena, sizeof **run)))
        return -ENOMEM;
    (*run)->name = name;
    TRY(VEC_PUSH(&runs->all, *run));
    return map_put(by_name, name, *run);
}

static int add_resting(struct history *history, const struct version *version, struct run *run)
{
    size_t start = run->acts.count;
    TRY(acts_of_version(history, version, &run->acts));
    for (struct act *act = run->acts.items + start; act < run->acts.items + run->acts.count;
         act++) {
        act->writer = run->logs.count;
        VEC_EACH (log, &run->logs)
            if (process_key(&(*log)->process) == act->process)
                act->writer = (*log)->index;
    }
    return 0;
}

static int add_acts(struct history *history, const logged_list *events, struct map *by_name,
                    struct runs *runs)
{
    struct run *run;
    VEC_EACH (each, &runs->all)
        (*each)->acts.count = (*each)->inert.count = 0;
    VEC_EACH (version, &history->resting) {
        TRY(run_for(runs, by_name, (*version)->run ? (*version)->run : "", &run));
        TRY(add_resting(history, *version, run));
    }
    for (int pending = 0; pending < 2; pending++)
        VEC_EACH (logged, events) {
            const struct event *event = &(*logged)->event;
            struct act act;
            run = map_get(by_name, (*logged)->log->run);
            enum spooled_standing standing = spooled_standing_of(*logged, run->first_spooled);
            bool unfinished = event->state < EVENT_DONE || standing == STANDS_PENDING;
            if (event_is_inert(event)) {
                if (!pending)
                    TRY(VEC_PUSH(&run->inert, *logged));
            } else if (event->state != EVENT_LEFT && standing != STANDS_UNSEEN &&
                       unfinished == pending) {
                TRY(act_of_logged(history, *logged, &runs->arena, &act));
                act.kind = pending ? ACT_PENDING : act.kind;
                TRY(VEC_PUSH(&run->acts, act));
            }
        }
    return 0;
}

/* Returns whether the acts' names must be read anew. */
static int judge_numbering(struct history *history, const struct runs *runs, struct arena *arena)
{
    AUTO_VEC acts numbered = {0};
    VEC_EACH (run, &runs->all) {
        VEC_EACH (act, &(*run)->acts)
            if (numbered_folder_of(act->path, false))
                TRY(VEC_PUSH(&numbered, *act));
        VEC_EACH (logged, &(*run)->inert) {
            struct act act;
            if (!numbered.count || (*logged)->event.kind != EVENT_READ)
                continue;
            TRY(act_of_logged(history, *logged, arena, &act));
            TRY(VEC_PUSH(&numbered, act));
        }
    }
    return numbered.count ? experiments_judge_numbering(history, &numbered) : 0;
}

/* Rank 0's model_0.pt shows itself a shard only beside those of the other ranks. */
static void find_first_shards(struct run *run)
{
    const struct act *shard = NULL;
    VEC_EACH (act, &run->acts)
        shard = !shard && act->holds.part == PART_SHARD ? act : shard;
    VEC_EACH (act, &run->acts)
        if (shard && act->name.role.count == 0 && number_is_unlabelled(act) &&
            roles_are_siblings(act->path, shard->path))
            act_make_shard(act);
}

static int divide(struct runs *runs, struct run *run)
{
    TRY(VEC_PUSH(&run->writers,
                 (struct run_writer){WRITER_GONE, .rank = NO_RANK, .veteran = true}));
    find_first_shards(run);
    TRY(jobs_divide(run->acts.items, run->acts.count, run->writers.items, run->writers.count));
    AUTO_FREE struct job **jobs = calloc(run->writers.count + 1, sizeof *jobs);
    if (!jobs)
        return -ENOMEM;
    VEC_EACH (act, &run->acts) {
        struct job **job = &jobs[run->writers.items[act->writer].job];
        if (!*job) {
            if (!(*job = arena_alloc(&runs->arena, sizeof **job)))
                return -ENOMEM;
            (*job)->run = run;
            TRY(VEC_PUSH(&runs->jobs, *job));
        }
        TRY(VEC_PUSH(&(*job)->acts, *act));
    }
    VEC_FREE(&run->acts);
    return 0;
}

int runs_gather(struct history *history, struct logs *logs, const logged_list *events,
                struct runs *runs)
{
    AUTO_MAP struct map by_name = {0};
    TRY(run_names_unify(logs));
    VEC_EACH (log, &logs->all) {
        struct run *run;
        TRY(run_for(runs, &by_name, (*log)->run, &run));
        (*log)->index = run->logs.count;
        run->first_spooled = spooled_first_of(*log, run->first_spooled);
        TRY(VEC_PUSH(&run->logs, *log));
        TRY(VEC_PUSH(&run->writers, writer_of(*log)));
    }
    TRY(add_acts(history, events, &by_name, runs));
    int renamed = judge_numbering(history, runs, &runs->arena);
    TRY(renamed);
    if (renamed)
        TRY(add_acts(history, events, &by_name, runs));
    VEC_EACH (run, &runs->all)
        TRY(divide(runs, *run));
    VEC_EACH (job, &runs->jobs)
        rotation_mark_misled((*job)->acts.items, (*job)->acts.count);
    return 0;
}

void runs_free(struct runs *runs)
{
    VEC_EACH (run, &runs->all) {
        VEC_FREE(&(*run)->logs);
        VEC_FREE(&(*run)->writers);
        VEC_FREE(&(*run)->acts);
        VEC_FREE(&(*run)->inert);
    }
    VEC_EACH (job, &runs->jobs) {
        VEC_FREE(&(*job)->acts);
        earlier_sets_free(&(*job)->past);
        set_free(&(*job)->set);
    }
    VEC_FREE(&runs->all);
    VEC_FREE(&runs->jobs);
    arena_free(&runs->arena);
}

/* To read one file of a checkpoint is to resume from all of it. */
static bool is_of_checkpoint_read(const struct act *act, const char *read)
{
    CLEANUP(role_free) struct role role = {0};
    if (act->name.step_folder)
        return strncmp(read, act->path, act->name.step_folder) == 0 &&
               read[act->name.step_folder] == '/';
    return str_equal(read, act->path) ||
           (act_is_numbered(act) && role_of(read + act->name.experiment_folder, &role) == 0 &&
            role.count == act->name.role.count);
}

static bool deletes_own(const struct history *history, const struct run *run, const struct act *act)
{
    const struct entry *entry =
        track_at(history_track(history, act->path), act->version ? act->version - 1 : UINT32_MAX);
    if (entry && run_key(history_version(history, entry->version)->run) == act->run)
        return true;
    VEC_EACH (logged, &run->inert)
        if ((*logged)->event.kind == EVENT_READ &&
            is_of_checkpoint_read(act, (*logged)->event.path))
            return true;
    VEC_EACH (reading, &history->readings)
        if (run_key(history_version(history, reading->version)->run) == act->run &&
            is_of_checkpoint_read(act, reading->path))
            return true;
    return false;
}

/* Readies the acts that may be in the first set, and returns how many they are. */
static int look_ahead(const struct history *history, const struct job *job)
{
    AUTO_MAP struct map counts = {0};
    const struct job_facts *facts = &job->facts;
    for (size_t i = 0; i < facts->count; i++) {
        struct act *act = &facts->acts[i];
        act->own = act->kind == ACT_DELETED && deletes_own(history, job->run, act);
        char *count = (char *)map_get(&counts, act->name.role.name);
        if (act->kind != ACT_SAVED || !act_is_major(act))
            continue;
        if ((uintptr_t)count + 1 == REPEATS_LOOKED_AHEAD)
            return (int)i + 1;
        TRY(map_put(&counts, act->name.role.name, (void *)((uintptr_t)count + 1))); // NOLINT
    }
    return (int)facts->count;
}

int job_find_set(struct history *history, struct job *job, struct set_request request)
{
    const struct run *run = job->run;
    struct job_facts *facts = &job->facts;
    for (size_t i = 0; i < job->set.extent; i++) {
        facts->acts[i].in_set = false;
        facts->acts[i].group = NULL;
    }
    set_free(&job->set);
    earlier_sets_free(&job->past);
    job->set = (struct set){0};
    job->past.count = 0;
    *facts = (struct job_facts){&job->acts.items[job->first],
                                job->acts.count - job->first,
                                run->writers.items,
                                run->writers.count,
                                job->past.sets,
                                .idle = INT64_MAX / 4,
                                .patient = request.patient,
                                .prompt = request.prompt,
                                .force = request.force};
    uint32_t ranks = 0;
    VEC_EACH (each, &run->logs) {
        const struct log *log = *each;
        if (run->writers.items[log->index].job != run->writers.items[facts->acts->writer].job)
            continue;
        facts->idle = MIN(facts->idle, log->idle);
        facts->declared = facts->declared ? facts->declared : log->origin.declared;
        ranks = ranks ? ranks : log->ranks;
    }
    facts->declared = facts->declared ? facts->declared : stored_set(history);
    const struct log *any = run->logs.count ? run->logs.items[0] : NULL;
    facts->launched = any && !any->root.pid;
    facts->root_alive = any && any->root.pid && any->local && process_alive(&any->root);
    facts->root_failed = any && any->root.pid && any->local && any->root.pid == request.failed_root;
    int ahead = look_ahead(history, job);
    TRY(ahead);
    TRY(earlier_sets_of_acts(history, facts->acts, ahead, ranks, &job->past));
    facts->past_count = job->past.count;
    return set_find_first(facts, &job->set);
}
