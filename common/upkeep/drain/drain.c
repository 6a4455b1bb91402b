#include "upkeep/drain/drain.h"

#include "fold/fold.h"
#include "save/completeness.h"
#include "save/room/room_requests.h"
#include "spool/copies.h"
#include "spool/drainer.h"
#include "spool/losses.h"
#include "spool/markers.h"
#include "spool/other_spools.h"
#include "spool/owners.h"
#include "store/keeper_socket.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/path.h"
#include "sys/spawn.h"
#include "upkeep/drain/landing.h"
#include "upkeep/drain/open_entries.h"
#include "upkeep/drain/stale_entries.h"

#include <stdio.h>

#define IDLE_TICK (10 * MILLISECOND)
#define HELD_FOR (100 * MILLISECOND)
#define RETRY_AFTER (1 * SECOND)
/* For a live owner's next save. */
#define LINGER (10 * SECOND)
#define FAILING_FOR_MAX (600 * SECOND)
#define QUIET_CHILD_AFTER (600 * SECOND)
/* The entry is in order, and must wait. */
#define HELD 1

struct hold {
    uint64_t id;
    int64_t since, until;
};

struct drain {
    struct spool *spool;
    int claim;
    VEC(struct hold) holds;
    uint64_t checked; /* the dead owner and the directory that were last found not to be stale */
    bool stays;       /* the last owner would have had a keeper */
};

static const char *own_command;

static int ask_for_room(const char *dir, const char *flag, uint64_t bytes)
{
    char wanted[48];
    snprintf(wanted, sizeof wanted, "--%s=%llu", flag, (unsigned long long)bytes);
    return spawn_and_wait((char *[]){(char *)own_command, "-C", (char *)dir, "room", wanted, NULL});
}

/* Other hosts go by the keeper's heartbeat, and by the marker. */
static void show_life(struct drain_turn *turn)
{
    static int64_t shown_at;
    static uint64_t shown_dir;
    uint64_t dir = hash64(turn->entry.dir, strlen(turn->entry.dir));
    if (turn->store.root < 0 || (dir == shown_dir && clock_steady() - shown_at < SECOND / 2))
        return;
    shown_at = clock_steady();
    shown_dir = dir;
    marker_touch(&turn->store, &turn->entry);
    if (!settings()->no_keeper && !keeper_running(&turn->store))
        spawn_detached((char *[]){(char *)own_command, "-C", turn->store.dir_path, "keeper", NULL});
}

static struct hold *hold_of(const struct drain *drain, uint64_t id)
{
    VEC_EACH (hold, &drain->holds)
        if (hold->id == id)
            return hold;
    return NULL;
}

static void hold_back(struct drain *drain, uint64_t id, int64_t duration)
{
    if (hold_of(drain, id) || VEC_PUSH(&drain->holds, (struct hold){id, clock_steady(), 0}) == 0)
        hold_of(drain, id)->until = clock_steady() + duration;
    else
        clock_sleep(duration);
}

/* Copies the first entry that nothing holds up. Returns whether there is one. */
static int choose_entry(struct drain *drain, struct drain_turn *turn)
{
    AUTO_VEC VEC(const struct spool_entry *) held = {0};
    SPOOL_LOCKED(drain->spool, false);
    VEC_EACH (entry, &drain->spool->queue->entries) {
        const struct hold *hold = hold_of(drain, entry->id);
        bool waits = hold && clock_steady() < hold->until;
        for (size_t i = 0; !waits && i < held.count; i++)
            waits = spool_entry_concerns(held.items[i], entry->dir, entry->owner);
        if (!entry->turn)
            continue;
        if (!waits) {
            turn->entry = *entry;
            TRY(spool_entry_keep(&turn->entry, &turn->texts));
            return true;
        }
        TRY(VEC_PUSH(&held, entry));
    }
    return false;
}

/* The entry may have changed since it was chosen: a newer save can take a sidecar's place. */
static int start_entry(struct drain_turn *turn)
{
    SPOOL_LOCKED(turn->spool, true);
    return drain_turn_mark_locked(turn, SPOOLED_STARTED, SPOOLED_APPLYING);
}

static bool is_still_growing(const struct drain_turn *turn)
{
    struct stat status;
    AUTO_FREE char *file =
        turn->entry.flags & SPOOLED_GROWING ? spool_file_path(turn->spool, &turn->entry) : NULL;
    AUTO_CLOSE int fd = file ? file_open_regular(AT_FDCWD, file, &status) : -1;
    return fd >= 0 && file_has_writers(fd) == 1 &&
           clock_age(nanoseconds(status.st_mtim)) < QUIET_CHILD_AFTER;
}

/* A child has written it, so nobody has checked it yet. */
static const char *objection_to_grown(const struct drain_turn *turn)
{
    const struct spool_entry *entry = &turn->entry;
    AUTO_FREE char *file =
        entry->flags & SPOOLED_GROWING ? spool_file_path(turn->spool, entry) : NULL;
    AUTO_CLOSE int fd = file ? file_open_regular(AT_FDCWD, file, NULL) : -1;
    return fd >= 0 && completeness_is_good_file(entry->path)
               ? completeness_objection(fd, entry->path)
               : NULL;
}

/* A pointer, a deletion or a folder's new name speaks for what other hosts saved before it. */
static bool follows_other_hosts(const struct spool_entry *entry)
{
    return entry->log && !spool_entry_is_major(entry) && !(entry->flags & SPOOLED_TEMP);
}

/* Times and turns can disagree a little. Going by the earliest of this host's times, no two hosts
 * wait for each other. */
static int64_t earliest_time_in(struct spool *spool, const char *dir)
{
    int64_t time = INT64_MAX;
    SPOOL_LOCKED(spool, false);
    VEC_EACH (entry, &spool->queue->entries)
        if (entry->turn && entry->log && str_equal(entry->dir, dir))
            time = MIN(time, entry->ended);
    return time;
}

static void give_up_dead_hosts(const char *dir)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FOLD struct fold fold = {.patient = true, .decide = true};
    if (history_open(dir, false, &history) == 0)
        history_fold(history, &fold);
}

/* Any other entry waits only for those of its own name, so that ranks drain side by side. */
static bool waits_for_other_hosts(struct drain *drain, const struct drain_turn *turn)
{
    const struct spool_entry *entry = &turn->entry;
    struct spooled_elsewhere earlier = {
        follows_other_hosts(entry) ? NULL : path_below(entry->dir, spool_entry_target(entry)),
        .before = earliest_time_in(turn->spool, entry->dir)};
    if (earlier.before > 0 && !other_spools_count(&turn->store, earlier))
        return false;
    struct hold *hold = hold_of(drain, turn->entry.id);
    if (hold && clock_steady() - hold->since > settings()->timeout) {
        give_up_dead_hosts(turn->entry.dir);
        hold->since = clock_steady();
    }
    return true;
}

static int check_staleness(struct drain *drain, const struct drain_turn *turn)
{
    const struct spool_entry *entry = &turn->entry;
    uint64_t key =
        hash64(entry->owner, strlen(entry->owner)) ^ hash64(entry->dir, strlen(entry->dir));
    TRY(stale_entry_check(turn));
    if (key == drain->checked || owner_is_alive(turn->spool, entry->owner))
        return 0;
    TRY(stale_entries_check_all(turn));
    drain->checked = key;
    return 0;
}

/* The program has long been told that it worked, and nothing is lost without it. */
static bool can_be_left_undone(const struct spool_entry *entry, int error)
{
    if (error_is_trouble(error) || error == -ENOTCONN || error == -EROFS || error == -ETIMEDOUT)
        return false;
    return entry->kind == SPOOL_DELETE || entry->kind == SPOOL_RMDIR ||
           (entry->kind == SPOOL_SYMLINK && error == -EEXIST) ||
           (entry->kind == SPOOL_RENAME && error == -ENOENT);
}

static int deal_with_failure(struct drain_turn *turn, int error)
{
    const struct spool_entry *entry = &turn->entry;
    if (error == STALE_RUN)
        return stale_entries_set_aside(turn, "the directory has gone on without it");
    if (error == STALE_ENTRY)
        return stale_entry_set_aside(turn, "a newer file has its name");
    if (error == -EBADMSG)
        return stale_entries_set_aside(turn, "a file in it is damaged");
    if (error == -EAGAIN || (error == -ENOENT && entry->kind > SPOOL_SYMLINK))
        return landing_finish(turn);
    return can_be_left_undone(entry, error) ? stale_entry_set_aside(turn, strerror(-error)) : error;
}

static int land_in_turn(struct drain *drain, struct drain_turn *turn)
{
    const struct spool_entry *entry = &turn->entry;
    TRY(check_staleness(drain, turn));
    show_life(turn);
    if (is_still_growing(turn) || (entry->log && waits_for_other_hosts(drain, turn)))
        return HELD;
    const char *objection = follows_other_hosts(entry) && loss_precedes(&turn->store, entry->ended)
                                ? "what another host saved before it is lost"
                                : objection_to_grown(turn);
    if (objection)
        return stale_entry_set_aside(turn, objection);
    if (start_entry(turn) == -ENOENT)
        return 0;
    TRY(drain_turn_take_over_log(turn, false));
    TRY(landing_make(turn));
    return landing_finish(turn);
}

static int take_turn(struct drain *drain, struct drain_turn *turn)
{
    int begun = drain_turn_begin(turn);
    if (begun < 0)
        return begun == -EBADMSG ? deal_with_failure(turn, begun) : begun;
    drain->stays = !settings()->no_keeper;
    /* A host that gives a spool up removes its copy, which then looks as if it had landed. */
    if (!spool_entry_has_landed(&turn->entry) ||
        (turn->store.root >= 0 && loss_includes(&turn->store, turn->entry.log) > 0)) {
        int result = land_in_turn(drain, turn);
        return result < 0 ? deal_with_failure(turn, result) : result;
    }
    int result = turn->store.root < 0 ? 0 : drain_turn_take_over_log(turn, true);
    TRY(result == -ENOENT ? 0 : result);
    return landing_finish(turn);
}

static int note_failure(struct drain_turn *turn, int error)
{
    if (TAKE(turn->entry.error, error) != error)
        drain_turn_tell(turn, "cannot drain '%s' from the spool, where it stays: %s",
                        spool_entry_target(&turn->entry), store_strerror(error));
    turn->entry.failed_at = clock_wall();
    SPOOL_LOCKED(turn->spool, true);
    return drain_turn_mark_locked(turn, 0, 0);
}

enum outcome { NOTHING_TO_DO, MOVED_ON, WAITING, FAILING };

static enum outcome take_next_turn(struct drain *drain)
{
    AUTO_DRAIN_TURN struct drain_turn turn = {drain->spool, drain->claim, .store = STORE_CLOSED,
                                              .pace = show_life};
    if (choose_entry(drain, &turn) <= 0)
        return NOTHING_TO_DO;
    int64_t began = clock_steady();
    int result = take_turn(drain, &turn);
    struct hold *hold = hold_of(drain, turn.entry.id);
    if (result == 0 && hold)
        *hold = drain->holds.items[--drain->holds.count];
    if (result == 0)
        return MOVED_ON;
    if (result < 0)
        note_failure(&turn, result);
    hold_back(drain, turn.entry.id,
              result < 0 ? MAX(RETRY_AFTER, clock_steady() - began) : HELD_FOR);
    return result < 0 ? FAILING : WAITING;
}

static void remove_files_without_entry(const struct spool *spool)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = dir_open_at(spool->root, SPOOL_FILES);
    if (folder >= 0)
        dir_list_at(folder, ".", &names);
    VEC_EACH (name, &names)
        if (!queue_find(spool->queue, strtoull(*name, NULL, 16)))
            unlinkat(folder, *name, 0);
}

/* Returns whether an owner is alive. */
static int tidy_up(struct spool *spool)
{
    stale_files_expire(spool);
    SPOOL_LOCKED(spool, true);
    queue_shorten(spool->queue, spool->root);
    remove_files_without_entry(spool);
    return owners_sweep(spool);
}

static bool has_work(struct spool *spool)
{
    struct backlog backlog;
    return drainer_backlog(spool, &(struct drain_goal){0}, &backlog) == 0 && backlog.entries;
}

/* Returns false if it has given up on an error. */
static bool work_until_idle(struct drain *drain)
{
    struct spool *spool = drain->spool;
    bool stays_for_others = false;
    for (int64_t worked_at = clock_steady(), tidied_at = 0;;) {
        enum outcome outcome = take_next_turn(drain);
        int64_t now = clock_steady();
        bool open = open_entries_sweep(spool), working = has_work(spool);
        worked_at = outcome == MOVED_ON || outcome == WAITING ? now : worked_at;
        if (now - tidied_at > SECOND || (outcome == MOVED_ON && !working) ||
            (!working && !stays_for_others)) {
            int owners = tidy_up(spool);
            bool copies = spool_copies_sweep(spool) && !spool_error_is_failure(owners);
            stays_for_others = copies || (owners > 0 && (open || now - worked_at < LINGER));
            tidied_at = now;
        }
        if (!working && !(drain->stays && stays_for_others))
            return true;
        if (working && now - worked_at > (drain->stays ? FAILING_FOR_MAX : 2 * RETRY_AFTER))
            return false;
        if (outcome != MOVED_ON)
            clock_sleep(IDLE_TICK);
    }
}

int drain_serve(struct spool *spool, const char *command)
{
    struct drain drain = {spool, .stays = !settings()->no_keeper};
    own_command = command;
    room_requests_listen(ask_for_room);
    writer_log_listen_for_room(room_retry_record);
    /* A process that saw us just before we let go has started no other drainer. */
    for (bool more = true; more && (drain.claim = drainer_claim(spool)) >= 0;) {
        more = work_until_idle(&drain);
        close(drain.claim);
        more = more && has_work(spool);
    }
    VEC_FREE(&drain.holds);
    return drain.claim < 0 && drain.claim != -EAGAIN ? drain.claim : 0;
}
