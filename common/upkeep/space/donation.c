#include "upkeep/space/donation.h"

#include "fold/fold.h"
#include "ledger/dropped_state.h"
#include "ledger/ledger_upkeep.h"
#include "ledger/tree.h"
#include "objects/footprint.h"
#include "store/space/store_size.h"
#include "sys/disk.h"
#include "sys/room.h"
#include "upkeep/garbage.h"
#include "upkeep/health.h"
#include "upkeep/loose_packing.h"
#include "upkeep/optimizer_pruning.h"
#include "upkeep/space/thinning.h"

/* The largest pack, with a margin. */
#define REWRITE_ROOM_MAX (272 * MIB)

static int open_donor(const struct donation *donation, struct history **history)
{
    TRY(history_open(donation->dir, false, history));
    (*history)->patience = donation->patience ? donation->patience : 1;
    return 0;
}

static int tidy(struct turn *turn, const struct donation *donation)
{
    struct history *history = turn->history;
    /* Until the last save is a version, the one before it is the newest, and cannot go. */
    AUTO_FOLD struct fold fold = {.patient = true, .prompt = donation->urgent};
    TRY(loose_drop_packed(turn));
    TRY(history_fold(history, &fold));
    if (!donation->files || room_measure(history->store.root, true).files.left < 2)
        return 0;
    TRY(history_lock(history, true));
    ledger_compact(&history->store, history->segments.count);
    history_unlock(history);
    return 0;
}

static int give_optimizer_state(struct turn *turn, const struct donation *donation,
                                struct gifts *given)
{
    struct optimizer_pruning pruning = {NULL, donation->owner, .bytes = donation->bytes};
    int result = optimizer_prune(turn, &pruning);
    if (error_is_no_room(result) && !turn->history->stale && !pruning.dropped.count &&
        store_release_reserve(&turn->history->store))
        result = optimizer_prune(turn, &pruning);
    given->optimizer_states += pruning.dropped.count;
    bool any = pruning.dropped.count;
    VEC_FREE(&pruning.dropped);
    return any ? 0 : result;
}

static struct thinning thinning_for(const struct donation *donation, enum worth most)
{
    /* Recording a pruning takes two inodes. */
    return (struct thinning){most, donation->bytes ? donation->bytes : donation->files + 2,
                             .owner = donation->owner, .inodes = !donation->bytes};
}

static int give_versions(struct turn *turn, const struct donation *donation, enum worth most,
                         struct gifts *given)
{
    struct history *history = turn->history;
    struct thinning rule = thinning_for(donation, most);
    AUTO_VEC version_numbers pruned = {0};
    AUTO_VEC hashes bases = {0};
    if (donation->files ||
        donation->left < (int64_t)MIN(standings_checkpoint_size(history), REWRITE_ROOM_MAX)) {
        TRY(objects_list_bases(history->objects, &bases));
        rule.bases = &bases;
    }
    int result = retention_prune(turn, thinning_choose, &rule, false, &pruned);
    given->versions += pruned.count;
    given->best |= pruned.count && most == WORTH_BEST;
    return result;
}

static int give(struct turn *turn, const struct donation *donation, enum gift gift,
                struct gifts *given)
{
    int count;
    if (gift >= GIVE_OPTIMIZER_STATE) /* to know which is the last finite version */
        TRY(health_check_versions(turn->history, &turn->pace));
    switch (gift) {
    case GIVE_GARBAGE:
        return tidy(turn, donation);
    case GIVE_EXTRAS:
        return expiry_drop_early(turn, MAX(donation->bytes, 1), donation->owner, &given->extras);
    case GIVE_COPIES:
        TRY(count = garbage_share_live(turn, MAX(donation->bytes, 1), UINT32_MAX,
                                       donation->reflinks_count));
        given->copies += count;
        return 0;
    case GIVE_OPTIMIZER_STATE:
        return donation->bytes ? give_optimizer_state(turn, donation, given) : 0;
    default:
        return give_versions(turn, donation, (enum worth)(gift - GIVE_VERSIONS), given);
    }
}

static size_t count_of(const struct gifts *gifts)
{
    return gifts->copies + gifts->optimizer_states + gifts->versions + gifts->extras.failed_saves +
           gifts->extras.leftovers;
}

/* A commit that found no room has spoiled the handle, and nothing else. */
static int collect_afresh(const struct donation *donation, struct turn *turn,
                          struct history **history)
{
    if ((*history)->stale) {
        turn_end(turn);
        history_cleanup(history);
        TRY(open_donor(donation, history));
        TRY(turn_begin(turn, *history, donation->patience, donation->pace));
    }
    return garbage_collect(turn);
}

int donation_make(const struct donation *donation, enum gift gift, struct gifts *given)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_TURN struct turn turn = {0};
    struct store_size before, after;
    size_t count = count_of(given);
    TRY(open_donor(donation, &history));
    TRY(turn_begin(&turn, history, donation->patience, donation->pace));
    /* Without the whole ledger, nothing that is pruned can be collected. */
    if (history->lost_segments && gift != GIVE_EXTRAS)
        return false;
    TRY(store_size_measure(history->store.root, ".", &before));
    int result = give(&turn, donation, gift, given);
    if (gift == GIVE_GARBAGE || count_of(given) > count) {
        int collected = collect_afresh(donation, &turn, &history);
        result = error_is_no_room(result) ? result : collected; /* so that it is tried again */
    }
    if (history && store_size_measure(history->store.root, ".", &after) == 0) {
        given->bytes += before.stored - MIN(before.stored, after.stored);
        given->files += before.files - MIN(before.files, after.files);
    }
    if (history && count_of(given) > count)
        store_keep_reserve(&history->store);
    return count_of(given) > count ? true : result;
}

/* What tagged versions alone hold of it can never be had. */
static uint64_t tagged_bytes(struct history *history, const hashes *live)
{
    AUTO_VEC hashes held = {0};
    uint64_t bytes = 0;
    VEC_EACH (tag, &history->tags)
        VEC_EACH (track, &history->tracks) {
            const struct entry *entry = track_at(*track, tag->version);
            if (entry && entry_stored_content(entry) && !hashes_have(live, entry->hash))
                VEC_PUSH(&held, *entry_stored_content(entry));
        }
    hashes_sort_unique(&held);
    VEC_EACH (hash, &held)
        bytes += objects_footprint(history->objects, *hash);
    return bytes;
}

/* A reflink of a live file has blocks, and would free none. */
static uint64_t reflinked_bytes(const struct history *history, const hashes *live)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int loose = dir_open_at(history->store.root, FOLDER_LOOSE);
    uint64_t bytes = 0;
    dir_list_at(loose, ".", &names);
    VEC_EACH (name, &names) {
        struct hash hash;
        struct stat status;
        if (hash_parse(*name, &hash) && hashes_have(live, hash) &&
            fstatat(loose, *name, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_nlink == 1)
            bytes += (uint64_t)status.st_blocks * 512;
    }
    return bytes;
}

int donation_offer(const struct donation *donation, struct offer *offer)
{
    AUTO_HISTORY struct history *history = NULL;
    struct store_size size;
    *offer = (struct offer){0};
    TRY(open_donor(donation, &history));
    TRY(store_size_measure(history->store.root, ".", &size));
    AUTO_VEC hashes live = {0};
    tree_live_contents(history, &live);
    uint64_t bound = tagged_bytes(history, &live) +
                     (donation->reflinks_count ? 0 : reflinked_bytes(history, &live));
    offer->bytes = size.stored - MIN(size.stored, bound);
    offer->files = size.files;
    for (enum worth most = WORTH_ORDINARY; most < WORTH_UNTOUCHABLE; most++) {
        struct thinning rule = thinning_for(donation, most);
        TRY(thinning_offer(history, &rule, &offer->versions[most]));
    }
    return 0;
}
