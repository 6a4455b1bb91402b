#include "upkeep/space/reclaim.h"

#include "store/cache_handover.h"
#include "store/keeper_notices.h"
#include "store/read_holds.h"
#include "store/space/history_index.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/notice.h"
#include "sys/text.h"
#include "upkeep/space/donation.h"
#include "upkeep/space/donors.h"
#include "upkeep/space/thinning.h"

#include <sys/file.h>

/* For another history, whose lease a stopped command may hold. */
#define PATIENCE (20 * SECOND)
/* Others may take the room as it comes, so a few steps without any prove nothing. */
#define FRUITLESS_STEPS 3
#define FRUITLESS_TIMES_SHORTAGE 4
#define LONGEST_PAUSE (2 * SECOND)
#define DONORS_NAMED 3

struct donor {
    const char *dir;
    uid_t owner; /* of the versions that it may give */
    bool own, gave, has_offer;
    bool spent[GIFT_COUNT],
        wanted_room[GIFT_COUNT]; /* the latter is tried again once there is more */
    struct offer offer;
};

struct reclaiming {
    const struct room_request *request;
    bool background;
    const struct pace *pace;
    int dir;
    char *top;
    uid_t user;
    struct shortage shortage;
    struct donors found;
    VEC(struct donor) donors; /* the request's own last */
    size_t next_removed;
    struct gifts given;
    bool own_is_busy;
};

static void reclaiming_free(struct reclaiming *reclaiming)
{
    cleanup_close(&reclaiming->dir);
    free(reclaiming->top);
    donors_free(&reclaiming->found);
    VEC_FREE(&reclaiming->donors);
}

static bool is_short(const struct shortage *shortage)
{
    return shortage->wished_bytes || shortage->wished_files;
}

static void measure(struct reclaiming *reclaiming)
{
    reclaiming->shortage = shortage_measure(reclaiming->request, reclaiming->dir, reclaiming->top);
}

/* A file server gives a deleted file's blocks back when the last host lets go of it. */
static void await_freed_room(struct reclaiming *reclaiming, int64_t expected)
{
    const struct shortage *shortage = &reclaiming->shortage;
    for (int64_t pause = 25 * MILLISECOND; !disk_is_local(reclaiming->dir) && is_short(shortage) &&
                                           shortage->left < expected && pause < LONGEST_PAUSE;
         pause *= 2) {
        clock_sleep(pause);
        measure(reclaiming);
    }
}

/* Whether deleting in the folder would help. */
static bool shares_limit(const struct reclaiming *reclaiming, const char *path, struct stat *status)
{
    AUTO_CLOSE int folder = path ? dir_open_at(AT_FDCWD, path) : -ENOMEM;
    return folder >= 0 && fstat(folder, status) == 0 &&
           room_is_shared(reclaiming->dir, folder, reclaiming->shortage.limit);
}

/* In a directory that several users save to, each has their own versions to give. Root's files
 * there get the owner of those that they replace. */
static int add_donor(struct reclaiming *reclaiming, const char *dir, bool own)
{
    AUTO_FREE char *store = store_path_for(dir);
    struct stat status;
    if (!shares_limit(reclaiming, store, &status) || (!own && status.st_uid != reclaiming->user))
        return 0;
    uid_t owner = own && !reclaiming->user ? ANY_OWNER : reclaiming->user;
    return VEC_PUSH(&reclaiming->donors, (struct donor){dir, owner, .own = own});
}

static int find_donors(struct reclaiming *reclaiming)
{
    const char *dir = reclaiming->request->dir, *own = NULL;
    reclaiming->user = room_owner(reclaiming->dir);
    TRY(donors_find(dir, &reclaiming->found));
    VEC_EACH (other, &reclaiming->found.dirs)
        if (str_equal(*other, dir))
            own = *other;
        else
            TRY(add_donor(reclaiming, *other, false));
    removed_runs *removed = &reclaiming->found.removed;
    size_t kept = 0;
    VEC_EACH (run, removed) {
        struct stat status;
        if (run->owner == reclaiming->user && shares_limit(reclaiming, run->path, &status))
            removed->items[kept++] = *run;
        else
            free(run->path);
    }
    removed->count = kept;
    return own ? add_donor(reclaiming, own, true) : 0;
}

static struct donation donation_of(const struct reclaiming *reclaiming, const struct donor *donor,
                                   bool with_margin)
{
    const struct shortage *shortage = &reclaiming->shortage;
    const char *kind = disk_kind(reclaiming->dir);
    return (struct donation){donor->dir,
                             donor->owner,
                             reclaiming->background ? 0
                             : donor->own           ? LEASE_WAIT_FOR_EVER
                                                    : PATIENCE,
                             reclaiming->pace,
                             with_margin ? shortage->wished_bytes : shortage->bytes,
                             with_margin ? shortage->wished_files : shortage->files,
                             shortage->left,
                             shortage->limit != ROOM_OF_DISK ||
                                 !(str_equal(kind, "XFS") || str_equal(kind, "btrfs")),
                             reclaiming->request->needed && donor->own};
}

static const struct offer *offer_of(const struct reclaiming *reclaiming, struct donor *donor)
{
    struct donation donation = donation_of(reclaiming, donor, true);
    if (!TAKE(donor->has_offer, true))
        donation_offer(&donation, &donor->offer);
    return &donor->offer;
}

static bool is_hopeless(struct reclaiming *reclaiming)
{
    uint64_t bytes = reclaiming->shortage.bytes, files = reclaiming->shortage.files;
    for (size_t i = 0; (bytes || files) && i < reclaiming->found.removed.count; i++) {
        struct store_size size = removed_run_size(&reclaiming->found.removed.items[i]);
        bytes -= MIN(bytes, size.stored + size.shared);
        files -= MIN(files, size.files);
    }
    for (size_t i = reclaiming->donors.count; (bytes || files) && i-- > 0;) {
        const struct offer *offer = offer_of(reclaiming, &reclaiming->donors.items[i]);
        bytes -= MIN(bytes, offer->bytes);
        files -= MIN(files, offer->files);
    }
    return bytes || files;
}

static bool take_removed_run(struct reclaiming *reclaiming)
{
    while (reclaiming->next_removed < reclaiming->found.removed.count) {
        const struct removed_run *run =
            &reclaiming->found.removed.items[reclaiming->next_removed++];
        struct store_size size = removed_run_size(run);
        if (removed_run_delete(run->path) < 0)
            continue;
        reclaiming->given.removed_runs += size.files > 0;
        reclaiming->given.bytes += size.stored;
        reclaiming->given.files += size.files;
        return true;
    }
    return false;
}

/* Optimizer state and versions come from the history that has most to give. */
static struct donor *next_donor(struct reclaiming *reclaiming, enum gift gift)
{
    struct donor *chosen = NULL;
    enum worth most = gift > GIVE_VERSIONS ? (enum worth)(gift - GIVE_VERSIONS) : WORTH_ORDINARY;
    VEC_EACH (donor, &reclaiming->donors) {
        if (donor->spent[gift])
            continue;
        if (gift < GIVE_OPTIMIZER_STATE)
            return donor;
        if (offer_of(reclaiming, donor)->versions[most] >
            (chosen ? chosen->offer.versions[most] : 0))
            chosen = donor;
    }
    return chosen;
}

/* No history gives more at once than brings it level with the next. */
static uint64_t fair_share(const struct reclaiming *reclaiming, const struct donor *donor)
{
    uint64_t own = donor->offer.versions[WORTH_ORDINARY], next = 0;
    VEC_EACH (other, &reclaiming->donors)
        if (other != donor && !other->spent[GIVE_VERSIONS])
            next = MAX(next, other->offer.versions[WORTH_ORDINARY]);
    return MAX(own - MIN(own, next), own / 8) + 1;
}

/* Returns whether anything has gone. */
static bool take_from(struct reclaiming *reclaiming, struct donor *donor, enum gift gift)
{
    struct donation donation = donation_of(reclaiming, donor, gift <= GIVE_VERSIONS);
    struct gifts before = reclaiming->given;
    if (gift == GIVE_VERSIONS && donation.bytes)
        donation.bytes = MIN(donation.bytes, fair_share(reclaiming, donor));
    int result = donation_make(&donation, gift, &reclaiming->given);
    notice(NOTICE_DEBUG, "%s short, and step %d in '%s' has given %s: %s",
           text_size(donation.bytes).text, (int)gift, donor->dir,
           text_size(reclaiming->given.bytes - before.bytes).text, store_strerror(MIN(result, 0)));
    donor->has_offer = false;
    donor->gave |= result > 0;
    donor->spent[gift] = result <= 0;
    reclaiming->own_is_busy |= donor->own && (result == -EAGAIN || result == -EBUSY);
    if (result < 0 && !error_is_no_room(result))
        memset(donor->spent, true, sizeof donor->spent);
    donor->wanted_room[gift] = error_is_no_room(result);
    if (result > 0)
        VEC_EACH (other, &reclaiming->donors)
            for (enum gift each = 0; each < GIFT_COUNT; each++)
                other->spent[each] &= !TAKE(other->wanted_room[each], false);
    return result > 0 || reclaiming->given.bytes > before.bytes ||
           reclaiming->given.files > before.files;
}

static bool take_one_step(struct reclaiming *reclaiming)
{
    if (take_removed_run(reclaiming))
        return true;
    const struct shortage *shortage = &reclaiming->shortage;
    bool needed = reclaiming->request->needed && (shortage->bytes || shortage->files);
    enum worth most = !needed                            ? WORTH_ORDINARY
                      : reclaiming->request->for_records ? WORTH_SECOND_NEWEST
                                                         : WORTH_BEST;
    for (enum gift gift = 0; gift <= (enum gift)(GIVE_VERSIONS + most); gift++)
        for (struct donor *donor; (donor = next_donor(reclaiming, gift));) {
            if (take_from(reclaiming, donor, gift))
                return true;
            if (reclaiming->background && reclaiming->own_is_busy)
                return false;
        }
    return false;
}

static void take_until_enough(struct reclaiming *reclaiming)
{
    struct shortage *shortage = &reclaiming->shortage;
    uint64_t patience = FRUITLESS_TIMES_SHORTAGE * MAX(shortage->wished_bytes, MIB), fruitless = 0;
    for (unsigned steps = 0;
         is_short(shortage) && (steps < FRUITLESS_STEPS || fruitless < patience);) {
        struct shortage before = *shortage;
        uint64_t freed = reclaiming->given.bytes;
        if (!take_one_step(reclaiming))
            return;
        freed = reclaiming->given.bytes - freed;
        measure(reclaiming);
        int64_t expected = before.left + (int64_t)(freed - freed / 8);
        if (is_short(shortage) && shortage->left <= expected) {
            room_settle(reclaiming->dir);
            measure(reclaiming);
            await_freed_room(reclaiming, freed > MIB ? expected : 0);
        }
        bool gained = shortage->left > before.left || shortage->wished_files < before.wished_files;
        fruitless = gained ? 0 : fruitless + freed;
        steps = gained ? 0 : steps + (freed > 0);
    }
}

/* Saves that could not be recorded for want of room are no versions yet, and could never go. */
static void record_waiting_saves(struct reclaiming *reclaiming)
{
    VEC_EACH (donor, &reclaiming->donors)
        if (donor->gave && !donor->spent[GIVE_GARBAGE])
            take_from(reclaiming, donor, GIVE_GARBAGE);
}

static void add_count(struct buf *out, size_t count, const char *before, const char *thing,
                      const char *after)
{
    if (count)
        buf_printf(out, "%s%s%zu %s%s%s", out->length ? ", " : "", before, count, thing,
                   count == 1 ? "" : "s", after);
}

static void post_to(const char *dir, const char *text)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    if (store_open(dir, false, &store) == 0)
        keeper_notices_post(&store, text);
}

static void tell_what_went(const struct reclaiming *reclaiming, const struct shortage *first)
{
    const struct gifts *given = &reclaiming->given;
    AUTO_BUF struct buf list = {0}, line = {0};
    add_count(&list, given->removed_runs, "", "removed run", "");
    add_count(&list, given->extras.failed_saves, "", "failed save", "");
    add_count(&list, given->extras.leftovers, "", "leftover folder", "");
    add_count(&list, given->copies, "the second copy of ", "live file", "");
    add_count(&list, given->optimizer_states, "the optimizer state of ", "version", "");
    add_count(&list, given->versions, "", "old version", given->best ? " (a best one too)" : "");
    if (!list.length)
        return;
    buf_printf(&line, "'%s' was short of %s (%s), so history was thinned by %s: %s",
               reclaiming->request->dir, first->wished_bytes ? "room" : "inodes",
               ROOM_LIMITS[first->limit].text, text_size(given->bytes).text, buf_text(&list));
    size_t named = 0;
    VEC_EACH (donor, &reclaiming->donors)
        if (donor->gave && ++named <= DONORS_NAMED)
            buf_printf(&line, "%s'%s'", named == 1 ? "; from " : ", ", donor->dir);
    if (named > DONORS_NAMED)
        buf_printf(&line, " and %zu more", named - DONORS_NAMED);
    notice(NOTICE_WARNING, "%s", buf_text(&line));
    VEC_EACH (donor, &reclaiming->donors)
        if (donor->gave && !donor->own)
            post_to(donor->dir, buf_text(&line));
}

/* The ranks of a run all ask at once, and the first makes room for the rest. */
static int wait_in_line(const char *dir)
{
    int index = history_index_open(dir);
    for (int64_t start = clock_steady(); index >= 0 && flock(index, LOCK_EX | LOCK_NB) < 0 &&
                                         errno == EWOULDBLOCK && clock_steady() - start < PATIENCE;)
        clock_sleep(10 * MILLISECOND);
    return index;
}

/* An NFS server cannot free what the keeper has open, or a reader has linked. */
static void let_go_of_files(const char *dir)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    if (store_open(dir, false, &store) < 0 || !store.disk.nfs)
        return;
    cache_handover_recall(dir);
    read_holds_drop(&store);
}

static void prepare_for_next_time(const char *dir, enum room_limit limit)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    if (store_open(dir, false, &store) < 0)
        return;
    store_keep_reserve(&store);
    if (limit == ROOM_UNSEEN)
        shortage_note_hidden_quota(&store);
}

int reclaim_room(const struct room_request *request, bool background, const struct pace *pace)
{
    CLEANUP(reclaiming_free)
    struct reclaiming reclaiming = {request, background, pace,
                                    file_open_at(AT_FDCWD, request->dir, O_PATH | O_DIRECTORY, 0),
                                    .top = filesystem_top(request->dir)};
    TRY(reclaiming.top ? reclaiming.dir : -ENOMEM);
    int readable = dir_open_at(reclaiming.dir, ".");
    if (readable >= 0)
        close(TAKE(reclaiming.dir, readable));
    AUTO_CLOSE int turn = background ? -1 : wait_in_line(request->dir);
    measure(&reclaiming);
    if (is_short(&reclaiming.shortage))
        let_go_of_files(request->dir);
    if (is_short(&reclaiming.shortage) && !background) {
        room_settle(reclaiming.dir);
        measure(&reclaiming);
    }
    const struct shortage first = reclaiming.shortage;
    if (!is_short(&first))
        return ROOM_WAS_THERE;
    TRY(find_donors(&reclaiming));
    if (!is_hopeless(&reclaiming))
        take_until_enough(&reclaiming);
    else
        notice(NOTICE_DEBUG, "%s short in '%s', which all history together cannot give",
               text_size(first.bytes).text, request->dir);
    record_waiting_saves(&reclaiming);
    if (request->needed) /* for what a keeper has deleted a moment ago */
        await_freed_room(&reclaiming,
                         reclaiming.shortage.left + (int64_t)reclaiming.shortage.bytes);
    tell_what_went(&reclaiming, &first);
    prepare_for_next_time(request->dir, first.limit);
    if (background && reclaiming.own_is_busy)
        return -EAGAIN;
    if (reclaiming.shortage.bytes || reclaiming.shortage.files)
        return ROOM_LACKING;
    return reclaiming.given.bytes || reclaiming.given.files ? ROOM_MADE : ROOM_WAS_THERE;
}
