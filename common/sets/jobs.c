#include "sets/jobs.h"

#include "sets/parts.h"
#include "sys/containers/map.h"

struct writer_facts {
    const struct act *first;
    bool repeats, has_weights, has_shards;
};

static bool is_long_lived(const struct run_writer *writer, const struct writer_facts *writer_facts)
{
    return writer->state == WRITER_ALIVE || writer->veteran || writer_facts->repeats;
}

static bool is_independent(const struct run_writer *writer, const struct writer_facts *writer_facts)
{
    return !writer->ranked && writer_facts->has_weights && !writer_facts->has_shards &&
           is_long_lived(writer, writer_facts);
}

/* `savers` has the conduct of the last writer of each role. */
static int note_act(const struct act *act, struct map *savers, struct writer_facts *writer_facts)
{
    writer_facts->first = writer_facts->first ? writer_facts->first : act;
    if (!act_is_major(act))
        return 0;
    enum file_part part = part_of(act);
    writer_facts->repeats |=
        map_get(savers, act->name.role.name) == writer_facts && !(act->flags & EVENT_CONTINUES);
    writer_facts->has_weights |= !part_is_state(part) && part != PART_OUTPUT;
    writer_facts->has_shards |= part == PART_SHARD;
    return map_put(savers, act->name.role.name, writer_facts);
}

/* Whether an agent has started the rank, or its node's ranks, once for each of the two. */
static bool were_started_apart(const struct run_writer *a, const struct run_writer *b)
{
    return a->attempt && b->attempt && a->attempt != b->attempt &&
           (a->rank == b->rank || (a->node && a->node == b->node));
}

static bool ended_before(const struct run_writer *writer, const struct act *act)
{
    return writer->state != WRITER_ALIVE && writer->last_seen <= act->began;
}

/* A restart keeps its run's name, and so do launches that meet at the same place in turn. A rank
 * comes after a launch if it was started apart from a rank of that one, or if it comes again after
 * it has ended and was no mere child. */
static bool comes_after(const struct run_writer *writers, const struct writer_facts *all_facts,
                        size_t count, size_t index, uint32_t launch)
{
    const struct run_writer *later = &writers[index];
    const struct act *first = all_facts[index].first;
    for (size_t i = 0; later->rank != NO_RANK && i < count; i++) {
        const struct run_writer *earlier = &writers[i];
        const struct act *own = all_facts[i].first;
        bool was_first =
            own ? own < first
                : earlier->veteran && !later->veteran && earlier->state != WRITER_ALIVE;
        if (earlier->job != launch || !was_first)
            continue;
        if (were_started_apart(earlier, later) ||
            (earlier->rank == later->rank && ended_before(earlier, first) &&
             (earlier->state >= WRITER_STOPPED || (own && is_long_lived(earlier, &all_facts[i])))))
            return true;
    }
    return false;
}

/* A rank stays with those that it was started with, and else is of the `latest` launch or begins
 * the next. */
static uint32_t launch_of_rank(const struct run_writer *writers,
                               const struct writer_facts *all_facts, size_t count, size_t index,
                               uint32_t *latest)
{
    const struct run_writer *rank = &writers[index];
    const struct act *first = all_facts[index].first;
    for (size_t i = 0; rank->attempt && rank->node && i < count; i++)
        if (writers[i].job != *latest && writers[i].attempt == rank->attempt &&
            all_facts[i].first && all_facts[i].first < first && !ended_before(&writers[i], first) &&
            !comes_after(writers, all_facts, count, index, writers[i].job))
            return writers[i].job;
    if (comes_after(writers, all_facts, count, index, *latest))
        *latest = index + 1;
    return *latest;
}

/* A helper works for the independent writer that was there when it began. */
static uint32_t job_of_helper(const struct run_writer *writers,
                              const struct writer_facts *all_facts, size_t count, size_t index,
                              uint32_t otherwise)
{
    const struct writer_facts *helper = &all_facts[index];
    const struct act *nearest = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct act *first = all_facts[i].first;
        if (is_independent(&writers[i], &all_facts[i]) && (!nearest || first < helper->first) &&
            (writers[i].state == WRITER_ALIVE || writers[i].last_seen >= helper->first->began) &&
            (!helper->has_weights || writers[i].veteran || first < helper->first) &&
            (!nearest || first > nearest || nearest > helper->first))
            nearest = first;
    }
    return nearest ? writers[nearest->writer].job : otherwise;
}

static void merge_jobs(struct run_writer *writers, size_t count, uint32_t from, uint32_t into)
{
    for (size_t i = 0; from != into && i < count; i++)
        writers[i].job = writers[i].job == from ? into : writers[i].job;
}

/* Those that save the same role, or into one step folder, are of one job after all. */
static int merge_sharers(const struct act *list, size_t count, struct run_writer *writers,
                         size_t writer_count)
{
    AUTO_MAP struct map savers = {0};
    AUTO_ARENA struct arena folders = {0};
    for (const struct act *act = list; act < list + count; act++) {
        if (writers[act->writer].ranked || !(act_is_major(act) || act->name.step_folder))
            continue;
        const char *key = act->name.step_folder
                              ? arena_prefix(&folders, act->path, act->name.step_folder)
                              : act->name.role.name;
        const struct run_writer *other = map_get(&savers, key);
        if (!key)
            return -ENOMEM;
        if (other)
            merge_jobs(writers, writer_count, writers[act->writer].job, other->job);
        else
            TRY(map_put(&savers, key, &writers[act->writer]));
    }
    return 0;
}

int jobs_divide(const struct act *list, size_t count, struct run_writer *writers,
                size_t writer_count)
{
    AUTO_FREE struct writer_facts *all_facts = calloc(writer_count + 1, sizeof *all_facts);
    AUTO_MAP struct map savers = {0};
    if (!all_facts)
        return -ENOMEM;
    for (const struct act *act = list; act < list + count; act++)
        TRY(note_act(act, &savers, &all_facts[act->writer]));
    bool any_independent = false;
    for (size_t i = 0; i < writer_count; i++) {
        writers[i].job = is_independent(&writers[i], &all_facts[i]) ? i + 1 : 0;
        any_independent |= writers[i].job;
    }
    uint32_t launch = 0;
    for (const struct act *act = list; act < list + count; act++) {
        struct run_writer *writer = &writers[act->writer];
        if (all_facts[act->writer].first != act || writer->job)
            continue;
        if (writer->ranked)
            writer->job = launch_of_rank(writers, all_facts, writer_count, act->writer, &launch);
        else if (any_independent)
            writer->job = job_of_helper(writers, all_facts, writer_count, act->writer, launch);
        else
            writer->job = launch;
    }
    for (size_t i = 0; i < writer_count; i++)
        if (!all_facts[i].first && writers[i].state == WRITER_ALIVE)
            writers[i].job = launch;
    return any_independent ? merge_sharers(list, count, writers, writer_count) : 0;
}
