#include "sets/replay.h"

#include "sets/jobs.h"

static int remember(struct replay *replay, const struct act *list, size_t count)
{
    struct act *kept = arena_alloc(&replay->arena, count * sizeof *kept);
    struct earlier_set set = {kept, 0};
    if (!kept)
        return -ENOMEM;
    for (const struct act *act = list; act < list + count; act++)
        if ((act->kind == ACT_SAVED || act->kind == ACT_DELETED) && !group_is_broken(act->group))
            kept[set.count++] = *act;
    replay->past_count = MIN(replay->past_count + 1, EARLIER_SETS_MAX);
    memmove(replay->past + 1, replay->past, (replay->past_count - 1) * sizeof set);
    replay->past[0] = set;
    return 0;
}

static int replay_job(struct replay *replay, struct act *list, size_t count)
{
    struct job_facts facts = {list,
                              count,
                              replay->writers,
                              replay->writer_count,
                              replay->past,
                              .declared = replay->declared,
                              .idle = replay->idle};
    while (facts.count) {
        AUTO_SET struct set set = {0};
        facts.past_count = replay->past_count;
        TRY(set_find_first(&facts, &set));
        if (replay->visit)
            TRY(replay->visit(&facts, &set, replay->context));
        if (set.state == SET_OPEN)
            break;
        size_t taken = set_gather_acts(&facts, &set);
        TRY(remember(replay, facts.acts, taken));
        facts.acts += taken;
        facts.count -= taken;
    }
    return 0;
}

/* A writer takes part in the jobs of its own run alone. */
static int divide_run(struct replay *replay, const struct act *list, size_t count)
{
    TRY(jobs_divide(list, count, replay->writers, replay->writer_count));
    for (const struct act *act = replay->acts; act < replay->acts + replay->count; act++)
        if (act->run != list->run)
            replay->writers[act->writer].job = UINT32_MAX;
    return 0;
}

static int replay_jobs(struct replay *replay, struct act *list, size_t count)
{
    TRY(divide_run(replay, list, count));
    for (struct act *end = list + count; list < end;) {
        uint32_t job = replay->writers[list->writer].job;
        struct job_facts facts = {list, .count = end - list};
        for (struct act *act = list; act < end; act++)
            act->in_set = replay->writers[act->writer].job == job;
        size_t length = set_gather_acts(&facts, &(struct set){.extent = facts.count});
        for (struct act *act = list; act < end; act++)
            act->in_set = false;
        TRY(replay_job(replay, list, length));
        list += length;
    }
    return 0;
}

int replay_run(struct replay *replay)
{
    for (size_t first = 0, end; first < replay->count; first = end) {
        for (end = first; end < replay->count && replay->acts[end].run == replay->acts[first].run;)
            end++;
        TRY(replay_jobs(replay, replay->acts + first, end - first));
    }
    return 0;
}

void replay_free(struct replay *replay)
{
    arena_free(&replay->arena);
}
