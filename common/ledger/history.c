#include "ledger/history.h"

#include "ledger/ledger.h"
#include "ledger/ledger_upkeep.h"
#include "ledger/pruning_note.h"
#include "ledger/record_reading.h"
#include "store/record.h"
#include "sys/disk.h"

static int apply_copy(struct history *history, const char *records, size_t length)
{
    char *copy = arena_prefix(&history->arena, records, length);
    int result = copy ? history_read_records(history, copy, length) : -ENOMEM;
    history->stale |= result < 0;
    return result;
}

static int apply_segment(const struct segment *segment, void *context)
{
    struct history *history = context;
    TRY(VEC_PUSH(&history->segments, segment->id));
    history->lost_segments += !segment->raw;
    return segment->raw ? apply_copy(history, segment->records, segment->length) : 0;
}

static void put_pruned(struct buf *out, const version_numbers *numbers)
{
    VEC_EACH (number, numbers) {
        record_begin(out, "pruned");
        record_put_number(out, "n", *number);
        record_end(out);
    }
}

static int apply_note(struct history *history)
{
    AUTO_VEC version_numbers numbers = {0};
    AUTO_BUF struct buf records = {0};
    int found = pruning_note_read(history, &numbers);
    TRY(found);
    history->has_note = found;
    put_pruned(&records, &numbers);
    return numbers.count ? history_defer(history, &records) : 0;
}

int history_refresh(struct history *history)
{
    if (history->stale)
        return -ESTALE;
    TRY(ledger_read(history->store.root, history->segments.count + 1, apply_segment, history));
    return apply_note(history);
}

int history_open(const char *dir, bool create, struct history **opened)
{
    AUTO_HISTORY struct history *history = calloc(1, sizeof *history);
    if (!history)
        return -ENOMEM;
    TRY(store_open(dir, create, &history->store));
    TRY(objects_open(history->store.root, &history->objects));
    TRY(history_refresh(history));
    *opened = TAKE(history, NULL);
    return 0;
}

static void history_close(struct history *history)
{
    if (!history)
        return;
    lease_drop(&history->lease);
    if (history->objects)
        objects_close(history->objects);
    store_close(&history->store);
    VEC_EACH (version, &history->versions)
        if (*version) {
            VEC_FREE(&(*version)->changes);
            VEC_FREE(&(*version)->metrics);
            for (struct flagged_group *flagged = (*version)->flagged; flagged;
                 flagged = flagged->next)
                VEC_FREE(&flagged->tracks);
        }
    VEC_EACH (track, &history->tracks)
        VEC_FREE(&(*track)->entries);
    VEC_FREE(&history->versions);
    VEC_FREE(&history->tracks);
    VEC_FREE(&history->tags);
    VEC_FREE(&history->resting);
    VEC_FREE(&history->readings);
    VEC_FREE(&history->failures);
    experiments_free(&history->experiments);
    VEC_FREE(&history->flagged_groups);
    VEC_FREE(&history->rescues);
    VEC_FREE(&history->dropped);
    VEC_FREE(&history->intent.tracks);
    VEC_FREE(&history->segments);
    free(history->spikes);
    struct map *maps[] = {&history->by_path, &history->origins,    &history->cursors,
                          &history->runs,    &history->infinities, &history->nans,
                          &history->watches, &history->by_role,    &history->summaries};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    buf_free(&history->staged);
    buf_free(&history->deferred);
    arena_free(&history->arena);
    free(history);
}

void history_cleanup(struct history **history)
{
    history_close(TAKE(*history, NULL));
}

static int catch_up(struct history *history)
{
    TRY(history_refresh(history));
    /* The last holder may have died before its commit was durable, and we build on it. */
    if (!history->is_tidy || !lease_follows_release(&history->lease))
        history->is_tidy = ledger_tidy(&history->store, history->segments.count) == 0;
    return 0;
}

int history_lock(struct history *history, bool wait)
{
    int64_t patience = history->patience ? history->patience : LEASE_WAIT_FOR_EVER;
    TRY(lease_take_within(&history->store, LEASE_LEDGER, wait ? patience : 0, &history->lease));
    uint64_t turn = lease_generation(&history->lease), last = TAKE(history->last_turn, 0);
    int result = store_in_place(&history->store) ? 0 : -ENOENT;
    if (result == 0 && (!last || turn != last + 1 || history->stale))
        result = catch_up(history);
    if (result < 0)
        history_unlock(history);
    else
        history->last_turn = turn;
    return result;
}

void history_unlock(struct history *history)
{
    history->stale |= history->staged.length > 0;
    lease_drop(&history->lease);
}

int history_stage(struct history *history, const struct buf *records)
{
    TRY(records->error);
    buf_add(&history->staged, records->data, records->length);
    history->stale |= history->staged.error < 0;
    return history->stale ? -ESTALE : apply_copy(history, records->data, records->length);
}

int history_defer(struct history *history, const struct buf *records)
{
    TRY(records->error);
    buf_add(&history->deferred, records->data, records->length);
    TRY(history->deferred.error);
    return apply_copy(history, records->data, records->length);
}

/* To say what it leaves alone is recovery's work too. */
static bool recovery_has_work(const struct history *history)
{
    return history->flagged_groups.count || history_awaits_recovery(history);
}

static int mark_unrecovered(const struct store *store)
{
    if (file_exists_at(store->root, FILE_UNRECOVERED))
        return 0;
    AUTO_CLOSE int fd = store_open_file(store, store->root, FILE_UNRECOVERED, O_CREAT);
    TRY(fd);
    return file_sync(store->root);
}

static int write_staged(struct history *history)
{
    struct store *store = &history->store;
    if (recovery_has_work(history))
        TRY(mark_unrecovered(store));
    if (TAKE(history->loose_dirty, false))
        TRY(dir_sync_at(store->root, FOLDER_LOOSE));
    if (!history->segments.count) { /* whoever made the store may have been killed at it */
        TRY(store_write_format(store));
        TRY(store_sync_parents(store));
        lease_prepare(store, LEASE_PACKING);
    }
    TRY(store_raise_format(store, history_format(history)));
    buf_add(&history->staged, buf_text(&history->deferred), history->deferred.length);
    buf_free(&history->deferred);
    TRY(history->staged.error);
    TRY(VEC_RESERVE(&history->segments, history->segments.count + 1));
    TRY(lease_check(&history->lease));
    struct hash id,
        previous = history->segments.count ? *VEC_LAST(&history->segments) : (struct hash){{0}};
    int result = ledger_append(store, &history->lease, history->segments.count + 1, previous,
                               &history->staged, &id);
    TRY(result);
    history->is_tidy &=
        result != LEDGER_UNMIRRORED && (history->segments.count + 1) % LEDGER_BUNDLE;
    return VEC_PUSH(&history->segments, id);
}

/* The handle is not marked as stale yet. */
static int try_commit(struct history *history)
{
    if (history->stale)
        return -ESTALE;
    if (history->staged.length) {
        int result = write_staged(history);
        if (error_is_no_room(result) && store_release_reserve(&history->store))
            result = write_staged(history);
        TRY(result);
        buf_free(&history->staged);
        if (TAKE(history->has_note, false))
            pruning_note_clear(history);
        if (!history->is_tidy)
            history->is_tidy = ledger_tidy(&history->store, history->segments.count) == 0;
        store_keep_reserve(&history->store);
    }
    if (!recovery_has_work(history) && lease_check(&history->lease) == 0)
        unlinkat(history->store.root, FILE_UNRECOVERED, 0);
    return 0;
}

int history_commit(struct history *history)
{
    int result = try_commit(history);
    history->stale |= result < 0;
    return result;
}

static int defer_staged(struct history *history)
{
    buf_add(&history->deferred, buf_text(&history->staged), history->staged.length);
    buf_free(&history->staged);
    history->stale |= history->deferred.error < 0;
    return history->deferred.error;
}

int history_commit_if_room(struct history *history)
{
    if (history->has_note && !history->staged.length) { /* the note's records are among these */
        buf_free(&history->staged);
        history->staged = TAKE(history->deferred, (struct buf){0});
    }
    int result = try_commit(history);
    if (error_is_no_room(result))
        return defer_staged(history);
    history->stale |= result < 0;
    return result;
}

int history_commit_pruned(struct history *history, const version_numbers *numbers)
{
    AUTO_BUF struct buf records = {0};
    put_pruned(&records, numbers);
    TRY(history_stage(history, &records));
    int result = try_commit(history);
    if (error_is_no_room(result) && (result = pruning_note_add(history, numbers)) == 0) {
        history->has_note = true;
        return defer_staged(history);
    }
    history->stale |= result < 0;
    return result;
}
