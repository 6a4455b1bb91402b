#include "upkeep/loose_packing.h"

#include "fold/evidence/experiment_index.h"
#include "fold/live_files.h"
#include "ledger/dropped_state.h"
#include "ledger/tree.h"
#include "objects/packing/packing.h"
#include "save/room/room_requests.h"
#include "sys/disk.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "sys/room.h"
#include "upkeep/garbage.h"
#include "upkeep/standings.h"

#define BATCH_REQUESTS 256
#define BATCH_BYTES (1 * GIB)

struct batch {
    struct turn *turn;
    struct loose_packing *packing;
    VEC(struct pack_request) requests;
    uint64_t bytes;
    hashes live;
    uint64_t next_save; /* the room that it will ask for */
};

static void batch_free(struct batch *batch)
{
    VEC_FREE(&batch->requests);
    VEC_FREE(&batch->live);
}

static int open_live_file(void *history, const void *entry)
{
    return live_open_as_saved(history, ((const struct entry *)entry)->track->path, entry);
}

static int pack_batch(struct batch *batch)
{
    struct loose_packing *packing = batch->packing;
    if (batch->requests.count)
        TRY(objects_pack(batch->turn->history->objects, batch->requests.items,
                         batch->requests.count, &batch->turn->pace));
    VEC_EACH (request, &batch->requests) {
        bool failed =
            request->result < 0 && request->result != -EACCES && !error_is_no_room(request->result);
        *(request->result == 0 ? &packing->packed : &packing->left_loose) += 1;
        if (failed && !batch->turn->yielding)
            notice(NOTICE_WARNING, "cannot pack a version of '%s': %s", request->name,
                   store_strerror(request->result));
        packing->failed += failed;
        packing->met_limit |= error_is_no_room(request->result);
    }
    batch->requests.count = batch->bytes = 0;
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

/* Any other pack gives its room back at once, but a live file's stays, and must leave the next
 * save's. */
static bool has_room(const struct batch *batch, const struct entry *entry, bool live)
{
    uint64_t bytes = batch->bytes + entry->stamp.size;
    if (live && (batch->packing->spare_live || entry->stamp.size > batch->packing->slack))
        return false;
    struct room room = room_measure(batch->turn->history->store.root, false);
    return !batch->packing->met_limit && room.files.left > (live ? ROOM_MARGIN_FILES + 1 : 2) &&
           room.bytes.left >=
               (int64_t)(bytes + (live ? batch->next_save : room_with_margin(0) / 2));
}

static int add_to_batch(struct batch *batch, const struct entry *entry)
{
    struct history *history = batch->turn->history;
    bool live = hashes_have(&batch->live, entry->hash);
    if (batch->requests.count >= BATCH_REQUESTS || batch->bytes >= BATCH_BYTES ||
        (batch->bytes && !has_room(batch, entry, live)))
        TRY(pack_batch(batch));
    if (!batch->bytes && !has_room(batch, entry, live)) {
        batch->packing->left_loose++;
        return 0;
    }
    const struct entry *previous = experiment_previous_of_role(history, entry);
    const struct hash *base = previous ? entry_stored_content(previous) : NULL;
    batch->bytes += entry->stamp.size;
    batch->packing->slack -= live ? entry->stamp.size : 0;
    return VEC_PUSH(&batch->requests,
                    (struct pack_request){.hash = entry->hash,
                                          .name = path_base(entry->track->path),
                                          .has_previous = base != NULL,
                                          .previous = base ? *base : entry->hash,
                                          .live_file = {open_live_file, history, entry}});
}

/* In the order of the versions, so that each content finds its predecessor packed. */
int loose_pack(struct turn *turn, struct loose_packing *packing)
{
    struct history *history = turn->history;
    CLEANUP(batch_free)
    struct batch batch = {turn, packing,
                          .next_save = room_with_margin(standings_checkpoint_size(history))};
    AUTO_VEC hashes loose = {0};
    TRY(list_loose_contents(history, &loose));
    TRY(tree_live_contents(history, &batch.live));
    AUTO_FREE bool *asked = calloc(loose.count + 1, sizeof *asked);
    if (!asked)
        return -ENOMEM;
    for (uint32_t number = 1; loose.count && number <= history_count(history); number++) {
        const struct version *version = history_version(history, number);
        for (size_t i = 0; version && i < version->changes.count; i++) {
            const struct entry *entry = version->changes.items[i];
            const struct hash *found =
                entry->type == ENTRY_FILE ? VEC_SEARCH(&loose, &entry->hash, hash_compare) : NULL;
            if (found && !TAKE(asked[found - loose.items], true))
                TRY(add_to_batch(&batch, entry));
        }
    }
    return pack_batch(&batch);
}

int loose_drop_packed(struct turn *turn)
{
    struct objects *objects = turn->history->objects;
    AUTO_VEC hashes loose = {0};
    AUTO_VEC VEC(struct pack_request) requests = {0};
    TRY(objects_refresh(objects));
    TRY(list_loose_contents(turn->history, &loose));
    TRY(garbage_leave_out_shared(turn->history, &loose));
    VEC_EACH (hash, &loose) {
        struct content_place place;
        if (objects_locate(objects, *hash, &place) == 0 && place.packed)
            TRY(VEC_PUSH(&requests, (struct pack_request){*hash, .name = ""}));
    }
    return requests.count ? objects_pack(objects, requests.items, requests.count, &turn->pace) : 0;
}
