#include "upkeep/upkeep.h"

#include "store/space/history_index.h"
#include "sys/disk.h"
#include "upkeep/garbage.h"
#include "upkeep/health.h"
#include "upkeep/optimizer_pruning.h"
#include "upkeep/remeasuring.h"
#include "upkeep/space/expiry.h"
#include "upkeep/space/reclaim.h"
#include "upkeep/space/size_limit.h"
#include "upkeep/standings.h"

/* A save of this size would notice the wait for pruning, so the keeper prunes ahead of it. */
#define PRUNE_AHEAD_FROM (64 * MIB)

bool prune_rules_are_empty(const struct prune_rules *rules)
{
    return !limits_any(rules->limits) && !rules->keep_every && !rules->older_than;
}

void upkeep_free(struct upkeep *upkeep)
{
    VEC_FREE(&upkeep->pruned);
    VEC_FREE(&upkeep->lost_optimizer);
}

/* On a full disk, the second copies of live files make the room to finish in. */
static int collect(struct turn *turn)
{
    int result = garbage_collect(turn);
    if (error_is_no_room(result) && garbage_share_live(turn, UINT64_MAX, UINT32_MAX, false) > 0)
        result = garbage_collect(turn);
    return result;
}

static int drop_optimizer_state(struct turn *turn, const struct policy *policy,
                                struct upkeep *upkeep)
{
    struct optimizer_pruning pruning = {policy, .bytes = UINT64_MAX, .dry_run = upkeep->dry_run,
                                        .dropped = upkeep->lost_optimizer};
    int result = optimizer_prune(turn, &pruning);
    /* Each file that is done gives the room for the next. */
    for (size_t done = SIZE_MAX; error_is_no_room(result) && !turn->history->stale &&
                                 TAKE(done, pruning.dropped.count) != pruning.dropped.count;) {
        garbage_share_live(turn, UINT64_MAX, UINT32_MAX, false);
        garbage_collect(turn);
        result = optimizer_prune(turn, &pruning);
    }
    upkeep->lost_optimizer = pruning.dropped;
    return result;
}

static uint64_t bytes_to_come(const struct history *history, const struct upkeep *upkeep)
{
    AUTO_STRINGS strings logs = {0};
    uint64_t size = standings_checkpoint_size(history);
    return upkeep->yielding && size >= PRUNE_AHEAD_FROM &&
                   store_list(&history->store, FOLDER_LOGS, &logs) == 0 && logs.count
               ? size
               : 0;
}

static int apply_policy(struct turn *turn, const struct policy *policy, struct upkeep *upkeep)
{
    struct retention rule = {policy, upkeep->rules.keep_every, upkeep->rules.older_than};
    struct size_limit limit = {policy, bytes_to_come(turn->history, upkeep), upkeep->dry_run};
    int stripped = 0, collected = 0;
    if (!policy_is_empty(policy) || !prune_rules_are_empty(&upkeep->rules)) {
        TRY(retention_prune(turn, retention_choose, &rule, upkeep->dry_run, &upkeep->pruned));
        stripped = drop_optimizer_state(turn, policy, upkeep);
    }
    TRY(error_is_no_room(stripped) && !turn->history->stale ? 0 : stripped);
    if (!upkeep->dry_run) {
        TRY(expiry_run(turn));
        collected = collect(turn);
    }
    TRY((upkeep->waits_for_room = error_is_no_room(collected)) ? 0 : collected);
    TRY(size_limit_enforce(turn, &limit, &upkeep->pruned));
    return stripped;
}

static int load_policy(struct history *history, const struct upkeep *upkeep, struct policy *policy)
{
    policy->directory = upkeep->rules.limits;
    return prune_rules_are_empty(&upkeep->rules) ? policy_load(history, policy) : 0;
}

static int commit_waiting_records(struct history *history)
{
    if (!history->has_note)
        return 0;
    TRY(history_lock(history, true));
    int result = history_commit_if_room(history);
    history_unlock(history);
    return result;
}

static int pack_within_limits(struct turn *turn, const struct policy *policy, struct upkeep *upkeep)
{
    struct history *history = turn->history;
    struct loose_packing *packing = &upkeep->packing;
    struct size_limit limit = {policy, .coming = bytes_to_come(history, upkeep)};
    TRY(size_limit_slack(history, policy, &packing->slack));
    packing->spare_live = shortage_knows_hidden_quota(&history->store);
    TRY(loose_pack(turn, packing));
    if (packing->met_limit)
        shortage_note_hidden_quota(&history->store);
    if (!packing->packed)
        return 0;
    int result = garbage_collect_after_packing(turn);
    TRY(error_is_no_room(result) ? 0 : result);
    return size_limit_enforce(turn, &limit, &upkeep->pruned);
}

static int take_turn(struct history *history, struct upkeep *upkeep, bool pack)
{
    AUTO_TURN struct turn turn = {0};
    AUTO_POLICY struct policy policy = {0};
    TRY(turn_begin(&turn, history, upkeep->yielding ? 0 : LEASE_WAIT_FOR_EVER, upkeep->pace));
    TRY(check_and_remeasure(history, &turn.pace));
    TRY(load_policy(history, upkeep, &policy));
    int result = apply_policy(&turn, &policy, upkeep);
    if (pack && (result == 0 || (error_is_no_room(result) && !history->stale)))
        result = pack_within_limits(&turn, &policy, upkeep);
    if (result < 0 || upkeep->dry_run)
        return result;
    store_keep_reserve(&history->store);
    return commit_waiting_records(history);
}

/* Returns whether anything has gone. */
static int make_room_for_next_save(struct history *history, const struct upkeep *upkeep)
{
    const struct store *store = &history->store;
    struct room_request request = {store->dir_path, standings_checkpoint_size(history),
                                   .tried = shortage_knows_hidden_quota(store)};
    if (!request.tried && room_is_there(store->dir_path, request.bytes))
        return false;
    int answer = request.bytes ? reclaim_room(&request, upkeep->yielding, upkeep->pace) : 0;
    return answer == -EAGAIN ? answer : request.bytes && answer == ROOM_MADE;
}

int upkeep_pack(struct history *history, struct upkeep *upkeep)
{
    if (!upkeep->repeated)
        history_index_add(history->store.dir_path);
    int result = take_turn(history, upkeep, true);
    if (result < 0 && !error_is_no_room(result))
        return result;
    int made = make_room_for_next_save(history, upkeep);
    TRY(made);
    if (!made || history->stale)
        return result;
    upkeep->packing = (struct loose_packing){.packed = upkeep->packing.packed};
    return take_turn(history, upkeep, true);
}

int upkeep_prune(struct history *history, struct upkeep *upkeep)
{
    int result = take_turn(history, upkeep, false);
    if (!upkeep->dry_run)
        history_index_add(history->store.dir_path);
    return result;
}

int upkeep_admit(struct history *history, uint64_t bytes)
{
    AUTO_TURN struct turn turn = {0};
    AUTO_POLICY struct policy policy = {0};
    AUTO_VEC version_numbers pruned = {0};
    TRY(turn_begin(&turn, history, LEASE_WAIT_FOR_EVER, NULL));
    TRY(health_check_versions(history, &turn.pace));
    TRY(policy_load(history, &policy));
    return size_limit_enforce(&turn, &(struct size_limit){&policy, .coming = bytes}, &pruned);
}
