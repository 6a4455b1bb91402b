#include "ledger/lease.h"

#include "ledger/lease_claim.h"
#include "store/settings.h"
#include "store/stamp.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/process.h"

#include <stdio.h>
#include <sys/file.h>

#define POLL (20 * MILLISECOND)
#define ASK_IF_WANTED_EVERY (2 * SECOND)

static struct store_name wanted_name(const char *name)
{
    struct store_name wanted;
    snprintf(wanted.text, sizeof wanted.text, "wanted-%s", name);
    return wanted;
}

static int open_wanted(const struct store *store, int folder, const char *name)
{
    return store_open_file(store, folder, wanted_name(name).text, O_CREAT);
}

static int64_t last_wanted(int folder, const char *name)
{
    struct stamp stamp;
    stamp_at(folder, wanted_name(name).text, &stamp);
    return stamp.mtime;
}

static int take_lock(const struct store *store, const char *name, int lock, int64_t patience)
{
    bool local = store->disk.local;
    int how = LOCK_EX | (local && patience == LEASE_WAIT_FOR_EVER ? 0 : LOCK_NB);
    for (int64_t start = clock_steady(); flock(lock, how) < 0; clock_sleep(POLL)) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return local ? last_error() : 0;
        /* Where flock may cross hosts, a paused holder keeps it, so the claim has the last word. */
        if (!local && claim_watch(store, name))
            break;
        if (clock_steady() - start >= patience)
            return -EBUSY;
    }
    return 0;
}

static int lock_file(const struct store *store, int folder, const char *name, int64_t patience)
{
    AUTO_CLOSE int lock = store_open_file(store, folder, name, O_CREAT);
    TRY(lock);
    int result = take_lock(store, name, lock, 0);
    if (result == -EBUSY && patience) {
        AUTO_CLOSE int wanted = open_wanted(store, folder, name);
        /* The holder has this lock for a moment whenever it asks whether it is wanted. */
        flock(wanted, LOCK_SH | (store->disk.local ? 0 : LOCK_NB));
        result = take_lock(store, name, lock, patience);
    }
    return result < 0 ? result : TAKE(lock, -1);
}

static int wait_for_claim(const struct store *store, int folder, const char *name, int64_t patience,
                          struct claim **claim)
{
    AUTO_CLOSE int wanted = -1;
    int result;
    for (int64_t start = clock_steady();
         (result = claim_take(store, name, claim)) == -EBUSY && clock_steady() - start < patience;
         clock_sleep(MIN(POLL + (clock_steady() - start) / 16, 10 * POLL) +
                     random_number() % (4 * POLL))) {
        if (!str_equal(name, LEASE_PACKING))
            continue;
        /* A host that has vanished may have had both. */
        claim_watch(store, LEASE_LEDGER);
        if (store->disk.nfs && (wanted >= 0 || (wanted = open_wanted(store, folder, name)) >= 0))
            futimens(wanted, NULL);
    }
    return result;
}

/* Not by flock on NFS, where a host that vanishes keeps its locks, on version 3 for ever. */
static int take_lease(const struct store *store, const char *name, int64_t patience,
                      struct lease *lease)
{
    *lease = (struct lease){0};
    AUTO_CLOSE int folder = store_folder(store, FOLDER_LEASES);
    TRY(folder);
    AUTO_CLOSE int lock = store->disk.nfs ? -1 : lock_file(store, folder, name, patience);
    if (!store->disk.nfs)
        TRY(lock);
    if (!store->disk.local)
        TRY(wait_for_claim(store, folder, name, patience, &lease->claim));
    if (store->disk.nfs && !patience && str_equal(name, LEASE_PACKING))
        lease->wanted_at = last_wanted(folder, name);
    lease->held = true;
    lease->lock = TAKE(lock, -1);
    lease->asked = clock_steady();
    return 0;
}

int lease_take_within(const struct store *store, const char *name, int64_t patience,
                      struct lease *lease)
{
    int result = take_lease(store, name, patience, lease);
    if (error_is_no_room(result) && store_release_reserve(store))
        result = take_lease(store, name, patience, lease);
    return result;
}

int lease_take(const struct store *store, const char *name, bool wait, struct lease *lease)
{
    return lease_take_within(store, name, wait ? LEASE_WAIT_FOR_EVER : 0, lease);
}

void lease_prepare(const struct store *store, const char *name)
{
    AUTO_CLOSE int folder = store_folder(store, FOLDER_LEASES);
    AUTO_CLOSE int lock = folder < 0        ? folder
                          : store->disk.nfs ? open_wanted(store, folder, name)
                                            : store_open_file(store, folder, name, O_CREAT);
    (void)lock;
}

bool lease_is_wanted(const struct store *store, struct lease *lease)
{
    const char *name = LEASE_PACKING;
    AUTO_CLOSE int folder = nfs_open_folder(store->root, FOLDER_LEASES);
    if (!store->disk.nfs) {
        AUTO_CLOSE int wanted = open_wanted(store, folder, name);
        return wanted >= 0 && flock(wanted, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    }
    if (clock_steady() - lease->asked > ASK_IF_WANTED_EVERY) { /* for other hosts' sake */
        nfs_refresh_name(folder, wanted_name(name).text);
        lease->asked = clock_steady();
    }
    return last_wanted(folder, name) != lease->wanted_at;
}

uint64_t lease_last_generation(const struct store *store, const char *name)
{
    return claim_last_generation(store, name);
}

uint64_t lease_generation(const struct lease *lease)
{
    return lease->claim ? claim_generation(lease->claim) : 0;
}

int64_t lease_server_time(const struct lease *lease)
{
    return lease->claim ? claim_server_time(lease->claim) : 0;
}

bool lease_follows_release(const struct lease *lease)
{
    return lease->claim && claim_follows_release(lease->claim);
}

bool lease_is_sure(const struct lease *lease)
{
    return lease->claim && claim_is_sure(lease->claim);
}

int lease_check(const struct lease *lease)
{
    if (!lease->held)
        return -ESTALE;
    return lease->claim ? claim_check(lease->claim) : 0;
}

void lease_drop(struct lease *lease)
{
    if (lease->claim)
        claim_release(lease->claim);
    if (lease->held)
        cleanup_close(&lease->lock);
    *lease = (struct lease){0};
}
