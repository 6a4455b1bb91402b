#include "ledger/lease.h"

#include "store/log/writer_id.h"
#include "store/record.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/disk.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>

#define FOLDER_LEASES "leases"
#define POLL (20 * MILLISECOND)
/* Old claims stay a while, so that a taker with a stale listing collides with one. */
#define CLAIMS_KEPT 8

/* The file NAME.GENERATION. The highest generation holds the lease. */
struct claim {
    struct store store;
    int folder;
    const char *name;
    uint64_t generation, beats;
    struct writer_id holder;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool ending;
};

static struct store_name claim_name(const struct claim *claim, uint64_t generation)
{
    struct store_name name;
    snprintf(name.text, sizeof name.text, "%s.%010llu", claim->name,
             (unsigned long long)generation);
    return name;
}

static bool has_successor(int folder, const char *name)
{
    const char *dot = strchr(name, '.');
    struct store_name next;
    if (dot)
        snprintf(next.text, sizeof next.text, "%.*s.%010llu", (int)(dot - name), name,
                 strtoull(dot + 1, NULL, 10) + 1);
    return dot && file_exists_at(folder, next.text);
}

/* Where no file can be made, the inode and block of any lease's old claim serve again. */
static int recycle_claim(const struct claim *claim, const struct buf *text, int error)
{
    char own[16];
    AUTO_STRINGS strings names = {0};
    snprintf(own, sizeof own, "new-%08x", random_number());
    dir_list_at(claim->folder, ".", &names);
    strings_sort(&names);
    VEC_EACH (name, &names) {
        if (!has_successor(claim->folder, *name) ||
            renameat(claim->folder, *name, claim->folder, own) < 0)
            continue;
        int result = store_put_file(&claim->store, claim->folder, own, text);
        if (result == 0)
            result = file_rename_new(claim->folder, own, claim->folder,
                                     claim_name(claim, claim->generation).text);
        if (result < 0)
            unlinkat(claim->folder, own, 0);
        return result;
    }
    return error;
}

static int write_claim(struct claim *claim, int how)
{
    AUTO_BUF struct buf text = {0};
    record_begin(&text, "lease");
    record_put_text(&text, "holder", claim->holder.text);
    buf_printf(&text, " beat=%010llu released=%d", (unsigned long long)++claim->beats,
               claim->ending);
    record_end(&text);
    int result = store_put_shared(&claim->store, claim->folder,
                                  claim_name(claim, claim->generation).text, &text, how);
    return how && error_is_no_room(result) ? recycle_claim(claim, &text, result) : result;
}

/* The holder that a claim's text names, or NULL. */
static const char *parse_claim(struct buf *text, struct record *record)
{
    struct record_reader reader = {.text = text->data, .length = text->length};
    return record_next(&reader, record) ? record_text(record, "holder") : NULL;
}

/* Not every filesystem turns away the second of two hosts that make one name at once. */
static bool names_other_holder(const struct claim *claim)
{
    AUTO_BUF struct buf text = {0};
    file_load_at(claim->folder, claim_name(claim, claim->generation).text, 4 * KIB, &text);
    struct record record;
    const char *holder = parse_claim(&text, &record);
    return holder && !str_equal(holder, claim->holder.text);
}

static int highest_generation(const struct claim *claim, uint64_t *highest)
{
    AUTO_STRINGS strings names = {0};
    TRY(dir_list_at(claim->folder, ".", &names));
    *highest = 0;
    VEC_EACH (name, &names)
        if (str_starts(*name, claim->name) && (*name)[strlen(claim->name)] == '.')
            *highest = MAX(*highest, strtoull(*name + strlen(claim->name) + 1, NULL, 10));
    return 0;
}

/* Silence is measured on our own clock, from the first time that this process saw these bytes. */
static bool has_been_silent(const struct store_name *name, const struct buf *text)
{
    static __thread struct {
        uint64_t seen;
        int64_t since;
    } watches[2];
    uint64_t seen = hash64(name->text, strlen(name->text)) ^ hash64(buf_text(text), text->length);
    __auto_type watch = &watches[str_starts(name->text, LEASE_LEDGER)];
    if (TAKE(watch->seen, seen) != seen)
        watch->since = clock_steady();
    return clock_steady() - watch->since > settings()->timeout;
}

static bool is_free(const struct claim *claim, uint64_t generation)
{
    struct store_name name = claim_name(claim, generation);
    AUTO_BUF struct buf text = {0};
    file_load_at(claim->folder, name.text, 4 * KIB, &text);
    if (!generation || has_been_silent(&name, &text))
        return true;
    struct record record;
    struct process holder;
    const char *id = parse_claim(&text, &record);
    if (!id)
        return false;
    return record_number(&record, "released") ||
           (writer_id_parse(id, &holder) && host_equal(holder.host, host_self()) &&
            !process_alive(&holder));
}

static int try_claim(struct claim *claim)
{
    uint64_t highest;
    TRY(highest_generation(claim, &highest));
    while (file_exists_at(claim->folder, claim_name(claim, highest + 1).text))
        highest++;
    if (!is_free(claim, highest))
        return -EBUSY;
    claim->generation = highest + 1;
    int result = write_claim(claim, PUT_NEW);
    TRY(result == -EEXIST ? -EBUSY : result);
    TRY(highest_generation(claim, &highest));
    if (highest > claim->generation || names_other_holder(claim))
        return -EBUSY;
    for (uint64_t old = claim->generation;
         old > CLAIMS_KEPT &&
         unlinkat(claim->folder, claim_name(claim, old - CLAIMS_KEPT).text, 0) == 0;)
        old--;
    return 0;
}

static void *keep_fresh(void *context)
{
    struct claim *claim = context;
    pthread_mutex_lock(&claim->lock);
    while (!claim->ending) {
        struct timespec until =
            timespec_of(clock_wall() + MIN(settings()->timeout / 5, 2 * SECOND));
        if (pthread_cond_timedwait(&claim->wake, &claim->lock, &until) == ETIMEDOUT &&
            !names_other_holder(claim))
            write_claim(claim, 0);
    }
    pthread_mutex_unlock(&claim->lock);
    return NULL;
}

static int take_claim(const struct store *store, int *folder, const char *name, int64_t patience,
                      struct lease *lease)
{
    AUTO_FREE struct claim *claim = malloc(sizeof *claim);
    if (!claim)
        return -ENOMEM;
    *claim = (struct claim){*store,
                            *folder,
                            name,
                            .holder = writer_id_new(),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .wake = PTHREAD_COND_INITIALIZER};
    int result;
    for (int64_t start = clock_steady();
         (result = try_claim(claim)) == -EBUSY && clock_steady() - start < patience;)
        clock_sleep(POLL + random_number() % (4 * POLL));
    TRY(result);
    TRY(-pthread_create(&claim->thread, NULL, keep_fresh, claim));
    lease->claim = TAKE(claim, NULL);
    *folder = -1; /* it is the claim's now */
    return 0;
}

static int open_wanted(const struct store *store, int folder, const char *name)
{
    char wanted[32];
    snprintf(wanted, sizeof wanted, "wanted-%s", name);
    return store_open_file(store, folder, wanted, O_CREAT);
}

static int take_lock(int lock, bool local, int64_t patience)
{
    int how = LOCK_EX | (local && patience == LEASE_WAIT_FOR_EVER ? 0 : LOCK_NB);
    for (int64_t start = clock_steady(); flock(lock, how) < 0; clock_sleep(POLL)) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return local ? last_error() : 0;
        if (clock_steady() - start >= patience)
            return -EBUSY;
        /* Where flock may cross hosts, a paused holder keeps it, so the claim has the last word. */
        if (!local && clock_steady() - start > settings()->timeout)
            break;
    }
    return 0;
}

static int take_lease(const struct store *store, const char *name, int64_t patience,
                      struct lease *lease)
{
    *lease = (struct lease){0};
    AUTO_CLOSE int folder = store_folder(store, FOLDER_LEASES);
    TRY(folder);
    AUTO_CLOSE int lock = store_open_file(store, folder, name, O_CREAT);
    TRY(lock);
    bool local = disk_is_local(folder);
    int result = take_lock(lock, local, 0);
    if (result == -EBUSY && patience) {
        AUTO_CLOSE int wanted = open_wanted(store, folder, name);
        /* The holder has this lock for a moment whenever it asks whether it is wanted. */
        flock(wanted, LOCK_SH | (local ? 0 : LOCK_NB));
        result = take_lock(lock, local, patience);
    }
    TRY(result);
    if (!local)
        TRY(take_claim(store, &folder, name, patience, lease));
    lease->held = true;
    lease->lock = TAKE(lock, -1);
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
    AUTO_CLOSE int lock = folder < 0 ? folder : store_open_file(store, folder, name, O_CREAT);
    (void)lock;
}

bool lease_is_wanted(const struct store *store, const char *name)
{
    AUTO_CLOSE int folder = dir_open_at(store->root, FOLDER_LEASES);
    AUTO_CLOSE int wanted = open_wanted(store, folder, name);
    return wanted >= 0 && flock(wanted, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

uint64_t lease_turns(const struct store *store, const char *name)
{
    uint64_t highest = 0;
    AUTO_CLOSE int folder = dir_open_at(store->root, FOLDER_LEASES);
    highest_generation(&(struct claim){.folder = folder, .name = name}, &highest);
    return highest;
}

int lease_check(const struct lease *lease)
{
    uint64_t highest;
    if (!lease->held)
        return -ESTALE;
    if (!lease->claim)
        return 0;
    const struct claim *claim = lease->claim;
    TRY(highest_generation(claim, &highest));
    return highest > claim->generation || names_other_holder(claim) ||
                   file_exists_at(claim->folder, claim_name(claim, claim->generation + 1).text)
               ? -ESTALE
               : 0;
}

void lease_drop(struct lease *lease)
{
    struct claim *claim = lease->claim;
    if (claim) {
        pthread_mutex_lock(&claim->lock);
        claim->ending = true;
        pthread_cond_signal(&claim->wake);
        pthread_mutex_unlock(&claim->lock);
        pthread_join(claim->thread, NULL);
        write_claim(claim, 0);
        close(claim->folder);
        free(claim);
    }
    if (lease->held)
        close(lease->lock);
    *lease = (struct lease){0};
}
