#include "upkeep/upkeep.h"

#include "fold/evidence/experiment_index.h"
#include "fold/live_files.h"
#include "ledger/record_writing.h"
#include "ledger/tree.h"
#include "objects/packing/packing.h"
#include "store/removed_dirs.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "upkeep/disk_usage.h"
#include "upkeep/garbage.h"
#include "upkeep/health.h"

#define FAILED_SAVES_KEPT 8
#define CHECK_EVERY (100 * MILLISECOND)
#define BATCH_REQUESTS 256
#define BATCH_BYTES (1 * GIB)

struct work {
    struct history *history;
    struct upkeep *upkeep;
    struct lease lease;
    struct pace pace;
    int64_t checked;
};

static int check_may_go_on(struct work *work)
{
    TRY(lease_check(&work->lease));
    if (!store_in_place(&work->history->store))
        return -ENOENT;
    if (work->upkeep->yielding && lease_is_wanted(&work->history->store, LEASE_PACKING))
        return -EAGAIN;
    work->checked = clock_steady();
    return 0;
}

static int check_and_pace(void *context, uint64_t bytes)
{
    struct work *work = context;
    int result;
    do {
        if (!bytes || clock_steady() - work->checked > CHECK_EVERY)
            TRY(check_may_go_on(work));
        result = pace_step(work->upkeep->pace, bytes);
    } while (result == UPKEEP_RESTING);
    return result;
}

typedef VEC(struct pack_request) pack_requests;

static int open_live_file(void *history, const void *entry)
{
    return live_open_as_saved(history, ((const struct entry *)entry)->track->path, entry);
}

static int pack_batch(struct work *work, pack_requests *requests)
{
    if (requests->count)
        TRY(objects_pack(work->history->objects, requests->items, requests->count, &work->pace));
    VEC_EACH (request, requests) {
        *(request->result == 0 ? &work->upkeep->packed : &work->upkeep->left_loose) += 1;
        if (request->result < 0 && request->result != -EACCES && !work->upkeep->yielding)
            notice(NOTICE_WARNING, "cannot pack a version of '%s': %s", request->name,
                   store_strerror(request->result));
        work->upkeep->failed += request->result < 0 && request->result != -EACCES;
    }
    requests->count = 0;
    return 0;
}

static int list_live_contents(const struct history *history, hashes *contents)
{
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        if (entry && entry->type == ENTRY_FILE)
            TRY(VEC_PUSH(contents, entry->hash));
    }
    hashes_sort_unique(contents);
    return 0;
}

static int list_loose_contents(struct history *history, hashes *loose)
{
    AUTO_STRINGS strings names = {0};
    AUTO_VEC hashes kept = {0};
    TRY(store_list(&history->store, FOLDER_LOOSE, &names));
    if (names.count)
        TRY(tree_kept_contents(history, &kept));
    VEC_EACH (name, &names) {
        struct hash hash;
        if (hash_parse(*name, &hash) && hashes_have(&kept, hash))
            TRY(VEC_PUSH(loose, hash));
    }
    hashes_sort_unique(loose);
    return 0;
}

/* In the order of the versions, so that each content finds its predecessor packed. */
static int pack_loose(struct work *work)
{
    struct history *history = work->history;
    AUTO_VEC hashes loose = {0}, live = {0};
    AUTO_VEC pack_requests requests = {0};
    TRY(list_loose_contents(history, &loose));
    TRY(list_live_contents(history, &live));
    AUTO_FREE bool *asked = calloc(loose.count + 1, sizeof *asked);
    if (!asked)
        return -ENOMEM;
    uint64_t floor = retention_floor(history), batched = 0;
    for (uint32_t number = 1; loose.count && number <= history_count(history); number++) {
        const struct version *version = history_version(history, number);
        for (size_t i = 0; version && i < version->changes.count; i++) {
            const struct entry *entry = version->changes.items[i];
            const struct hash *found = entry->type == ENTRY_FILE
                                           ? bsearch(&entry->hash, loose.items, loose.count,
                                                     sizeof entry->hash, hash_compare)
                                           : NULL;
            if (!found || TAKE(asked[found - loose.items], true))
                continue;
            /* Below the floor a live file gets no second copy, and no pack takes a save's room. */
            uint64_t needed =
                entry->stamp.size + (hashes_have(&live, entry->hash) ? floor : floor / 2);
            if (requests.count >= BATCH_REQUESTS || batched >= BATCH_BYTES ||
                disk_free(history->store.root) < batched + needed) {
                TRY(pack_batch(work, &requests));
                batched = 0;
            }
            if (!batched && disk_free(history->store.root) < needed) {
                work->upkeep->left_loose++;
                continue;
            }
            const struct entry *previous = experiment_previous_of_role(history, entry);
            struct pack_request request = {.hash = entry->hash,
                                           .name = path_base(entry->track->path),
                                           .has_previous = previous != NULL,
                                           .previous = previous ? previous->hash : entry->hash,
                                           .live_file = {open_live_file, history, entry}};
            TRY(VEC_PUSH(&requests, request));
            batched += entry->stamp.size;
        }
    }
    return pack_batch(work, &requests);
}

static int prune_versions(struct work *work, const uint32_t *numbers, size_t count)
{
    struct history *history = work->history;
    AUTO_VEC version_numbers allowed = {0};
    size_t last_resort;
    bool dry_run = work->upkeep->retention.dry_run;
    if (!count)
        return 0;
    if (!dry_run)
        TRY(history_lock(history, true));
    /* Asked again under the lease: one may have been tagged meanwhile. */
    AUTO_FREE bool *may_go = calloc(history_count(history) + 1, sizeof *may_go);
    int result = may_go ? retention_order(history, &allowed, &last_resort) : -ENOMEM;
    for (size_t i = 0; result == 0 && i < allowed.count; i++)
        may_go[allowed.items[i]] = true;
    for (size_t i = 0; result == 0 && i < count; i++) {
        if (!may_go[numbers[i]] || (result = VEC_PUSH(&work->upkeep->pruned, numbers[i])) < 0)
            continue;
        if (dry_run)
            history_version(history, numbers[i])->pruned = true;
        else
            result = stage_pruned(history, numbers[i]);
    }
    if (result == 0 && !dry_run)
        result = history_commit(history);
    history_unlock(history);
    return result;
}

struct space_goal {
    uint64_t max_size, free;
    bool at_any_cost; /* the second-newest and the last finite version may go too */
};

static int excess_over(const struct work *work, const struct space_goal *goal,
                       struct disk_usage *usage, uint64_t *excess)
{
    if (goal->free && disk_free(work->history->store.root) < goal->free)
        syncfs(work->history->store.root); /* XFS and btrfs count freed blocks late */
    *usage = (struct disk_usage){.free = disk_free(work->history->store.root)};
    if (goal->max_size || usage->free < goal->free)
        TRY(disk_usage_measure(work->history, usage));
    *excess =
        MAX(goal->max_size && usage->stored > goal->max_size ? usage->stored - goal->max_size : 0,
            usage->free < goal->free ? goal->free - usage->free : 0);
    return 0;
}

/* Prunes from the oldest on until the goal is met. A version frees at most its raw size, so no
 * round takes more than it must. A dry run can only go by the average. */
static int prune_to_goal(struct work *work, const struct space_goal *goal)
{
    bool dry_run = work->upkeep->retention.dry_run;
    for (;;) {
        uint64_t excess;
        struct disk_usage usage;
        AUTO_VEC version_numbers order = {0};
        size_t last_resort, count = 0;
        TRY(excess_over(work, goal, &usage, &excess));
        if (!excess)
            return 0;
        TRY(retention_order(work->history, &order, &last_resort));
        size_t most = goal->at_any_cost ? order.count : last_resort;
        double share = dry_run && usage.raw ? (double)usage.stored / (double)usage.raw : 1;
        for (double freed = 0; count < most && freed < (double)excess; count++)
            freed += share * (double)history_version(work->history, order.items[count])->size + 1;
        TRY(prune_versions(work, order.items, count));
        if (!count || dry_run)
            return 0;
        TRY(garbage_collect(work->history, false, &work->pace));
    }
}

static int keep_space_free(struct work *work)
{
    struct history *history = work->history;
    const struct retention *rule = &work->upkeep->retention;
    struct space_goal goal = {0, rule->room ? rule->room : retention_floor(history),
                              rule->room > 0};
    if (disk_free(history->store.root) >= goal.free)
        return 0;
    size_t before = work->upkeep->pruned.count;
    garbage_trim_failed_saves(history, 0);
    TRY(garbage_collect(history, true, &work->pace));
    TRY(prune_to_goal(work, &goal));
    const version_numbers *pruned = &work->upkeep->pruned;
    if (pruned->count > before)
        notice(NOTICE_WARNING,
               "the disk of '%s' is nearly full, so history was thinned: pruned %zu old version%s, "
               "up to v%u",
               history->store.dir_path, pruned->count - before,
               pruned->count - before == 1 ? "" : "s", *VEC_LAST(pruned));
    return 0;
}

static int prune_by_count(struct work *work)
{
    AUTO_VEC version_numbers doomed = {0};
    TRY(retention_by_count(work->history, &work->upkeep->retention, &doomed));
    return prune_versions(work, doomed.items, doomed.count);
}

static int do_upkeep(struct work *work, bool pack)
{
    struct history *history = work->history;
    const struct retention *rule = &work->upkeep->retention;
    TRY(history_refresh(history));
    /* A save that is waiting for room does not wait for a verdict too. */
    if (!rule->room)
        TRY(health_check_versions(history, &work->pace));
    TRY(prune_by_count(work));
    if (pack)
        TRY(pack_loose(work));
    if (!rule->dry_run) {
        garbage_trim_failed_saves(history, FAILED_SAVES_KEPT);
        removed_dir_expire(history->store.dir_path);
        TRY(garbage_collect(history, false, &work->pace));
    }
    if (rule->max_size)
        TRY(prune_to_goal(work, &(struct space_goal){rule->max_size, 0, true}));
    return rule->dry_run ? 0 : keep_space_free(work);
}

static int do_upkeep_under_lease(struct history *history, struct upkeep *upkeep, bool pack)
{
    struct work work = {history, upkeep, .pace = {check_and_pace, &work}};
    int result = lease_take(&history->store, LEASE_PACKING, !upkeep->yielding, &work.lease);
    if (result < 0)
        return result == -EBUSY ? -EAGAIN : result;
    result = do_upkeep(&work, pack);
    lease_drop(&work.lease);
    return result;
}

int upkeep_pack(struct history *history, struct upkeep *upkeep)
{
    return do_upkeep_under_lease(history, upkeep, true);
}

int upkeep_prune(struct history *history, struct upkeep *upkeep)
{
    return do_upkeep_under_lease(history, upkeep, false);
}
