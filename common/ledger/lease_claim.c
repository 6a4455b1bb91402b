#include "ledger/lease_claim.h"

#include "store/log/writer_id.h"
#include "store/record.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/nfs.h"

#include <pthread.h>
#include <stdio.h>

/* Old claims stay a while, so that a taker with a stale listing collides with one. */
#define CLAIMS_KEPT 8
#define SURE_FOR (500 * MILLISECOND)

struct claim {
    struct store store;
    int folder;
    int file; /* on NFS, where it is written in place */
    const char *name;
    uint64_t generation, beats;
    int64_t made;
    bool follows_release, follows_this_host;
    struct writer_id holder;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool ending;
};

/* What this thread knows of the leases that it has dealt with last. */
struct memory {
    uint64_t lease;
    uint64_t released; /* the generation */
    uint64_t seen;     /* a hash of the last claim, and since when it has been so */
    int64_t since;
};

static struct memory *memory_of(const struct claim *claim)
{
    static __thread struct memory memories[4];
    static __thread unsigned next;
    uint64_t lease = hash64(claim->store.path, strlen(claim->store.path)) ^
                     hash64(claim->name, strlen(claim->name));
    for (struct memory *memory = memories; memory < memories + COUNT_OF(memories); memory++)
        if (memory->lease == lease)
            return memory;
    struct memory *memory = &memories[next++ % COUNT_OF(memories)];
    *memory = (struct memory){.lease = lease};
    return memory;
}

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
    struct passing_name own = passing_name();
    AUTO_STRINGS strings names = {0};
    dir_list_at(claim->folder, ".", &names);
    strings_sort(&names);
    VEC_EACH (name, &names) {
        if (!has_successor(claim->folder, *name) ||
            renameat(claim->folder, *name, claim->folder, own.text) < 0)
            continue;
        int result = store_put_file(&claim->store, claim->folder, own.text, text);
        if (result == 0)
            result = file_rename_new(claim->folder, own.text, claim->folder,
                                     claim_name(claim, claim->generation).text);
        if (result < 0)
            unlinkat(claim->folder, own.text, 0);
        return result;
    }
    return error;
}

static int write_in_place(const struct claim *claim, const struct buf *text)
{
    TRY(text->error);
    TRY(file_write_exact(claim->file, text->data, text->length, 0));
    return file_flush(claim->file);
}

/* O_EXCL excludes on NFS, and a claim's length never changes. */
static int make_on_nfs(struct claim *claim, const struct buf *text)
{
    struct store_name name = claim_name(claim, claim->generation);
    TRY(claim->file = store_open_file(&claim->store, claim->folder, name.text, O_CREAT | O_EXCL));
    int result = write_in_place(claim, text);
    if (result < 0) {
        close(TAKE(claim->file, -1));
        unlinkat(claim->folder, name.text, 0);
    }
    return result;
}

static int write_claim(struct claim *claim, int how)
{
    AUTO_BUF struct buf text = {0};
    record_begin(&text, "lease");
    record_put_text(&text, "holder", claim->holder.text);
    buf_printf(&text, " beat=%010llu released=%d", (unsigned long long)++claim->beats,
               claim->ending);
    record_end(&text);
    if (claim->file >= 0)
        return write_in_place(claim, &text);
    int result = how && claim->store.disk.nfs
                     ? make_on_nfs(claim, &text)
                     : store_put_shared(&claim->store, claim->folder,
                                        claim_name(claim, claim->generation).text, &text, how);
    return how && error_is_no_room(result) ? recycle_claim(claim, &text, result) : result;
}

static void load_claim(const struct claim *claim, uint64_t generation, struct buf *text)
{
    struct store_name name = claim_name(claim, generation);
    if (!claim->store.disk.nfs) {
        file_load_at(claim->folder, name.text, 4 * KIB, text);
        return;
    }
    /* Past the cache, since NFS 3 cannot tell two writes within a tick of the server's clock. */
    AUTO_CLOSE int fd =
        file_open_at(claim->folder, name.text, O_RDONLY | O_DIRECT | O_NOFOLLOW | O_NONBLOCK, 0);
    char *room = fd < 0 ? NULL : buf_reserve(text, KIB);
    ssize_t got = room ? read(fd, room, KIB) : 0;
    if (room)
        buf_truncate(text, MAX(got, 0));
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
    if (claim->file < 0)
        load_claim(claim, claim->generation, &text);
    struct record record;
    const char *holder = parse_claim(&text, &record);
    return holder && !str_equal(holder, claim->holder.text);
}

static uint64_t generation_of(const struct claim *claim, const char *name)
{
    size_t length = strlen(claim->name);
    return str_starts(name, claim->name) && name[length] == '.'
               ? strtoull(name + length + 1, NULL, 10)
               : 0;
}

static int list_claims(const struct claim *claim, strings *names, uint64_t *highest)
{
    TRY(dir_list_at(claim->folder, ".", names));
    *highest = 0;
    VEC_EACH (name, names)
        *highest = MAX(*highest, generation_of(claim, *name));
    return 0;
}

/* Unlike a stat, this needs none of the file's attributes from a server. */
static bool claim_exists(const struct claim *claim, uint64_t generation)
{
    return faccessat(claim->folder, claim_name(claim, generation).text, F_OK, 0) == 0;
}

/* A listing may lag behind the look-ups. */
static uint64_t last_from(const struct claim *claim, uint64_t generation)
{
    while (claim_exists(claim, generation + 1))
        generation++;
    return generation;
}

static int highest_generation(const struct claim *claim, uint64_t *highest)
{
    AUTO_STRINGS strings names = {0};
    TRY(list_claims(claim, &names, highest));
    *highest = last_from(claim, *highest);
    return 0;
}

/* Silence is measured on our own clock, from the first time that this thread saw these bytes. */
static bool has_been_silent(const struct claim *claim, uint64_t generation, const struct buf *text)
{
    struct memory *memory = memory_of(claim);
    uint64_t seen = hash64(buf_text(text), text->length) + generation;
    if (TAKE(memory->seen, seen) != seen)
        memory->since = clock_steady();
    return clock_steady() - memory->since > settings()->timeout;
}

static bool is_free(struct claim *claim, uint64_t generation)
{
    AUTO_BUF struct buf text = {0};
    if (!generation)
        return true;
    load_claim(claim, generation, &text);
    if (has_been_silent(claim, generation, &text))
        return true;
    struct record record;
    struct process holder;
    const char *id = parse_claim(&text, &record);
    if (!id)
        return false;
    claim->follows_release = record_number(&record, "released");
    claim->follows_this_host = writer_id_parse(id, &holder) && host_equal(holder.host, host_self());
    return claim->follows_release || (claim->follows_this_host && !process_alive(&holder));
}

static void give_up(struct claim *claim)
{
    claim->ending = true;
    write_claim(claim, 0);
    claim->ending = false;
    if (claim->file >= 0)
        close(TAKE(claim->file, -1));
}

/* Returns whether the claim stands, and removes the old ones if it does. */
static int confirm(const struct claim *claim)
{
    AUTO_STRINGS strings names = {0};
    uint64_t highest;
    TRY(list_claims(claim, &names, &highest));
    if (highest > claim->generation || names_other_holder(claim))
        return false;
    VEC_EACH (name, &names) {
        uint64_t generation = generation_of(claim, *name);
        if (generation && generation + CLAIMS_KEPT <= claim->generation)
            unlinkat(claim->folder, *name, 0);
    }
    return true;
}

/* -EAGAIN if `last` has turned out not to be the last. */
static int claim_after(struct claim *claim, uint64_t last, uint64_t own)
{
    claim->follows_release = claim->follows_this_host = last && last == own;
    if (!claim->follows_release && !is_free(claim, last))
        return -EBUSY;
    claim->generation = last + 1;
    claim->made = clock_read(CLOCK_BOOTTIME);
    int result = write_claim(claim, PUT_NEW);
    TRY(result == -EEXIST ? -EAGAIN : result);
    if ((result = confirm(claim)) > 0) {
        if (!claim->follows_this_host) /* the last holder may have made folders */
            store_refresh(&claim->store);
        return 0;
    }
    if (!names_other_holder(claim))
        give_up(claim);
    return result < 0 ? result : -EAGAIN;
}

static int try_claim(struct claim *claim)
{
    /* On NFS a listing costs more than to go on from our own last claim, if that is still there. */
    uint64_t own = claim->store.disk.nfs ? TAKE(memory_of(claim)->released, 0) : 0, last;
    int result =
        own && claim_exists(claim, own) ? claim_after(claim, last_from(claim, own), own) : -EAGAIN;
    if (result != -EAGAIN)
        return result;
    TRY(highest_generation(claim, &last));
    result = claim_after(claim, last, 0);
    return result == -EAGAIN ? -EBUSY : result;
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

static void claim_free(struct claim **claim)
{
    if (!*claim)
        return;
    cleanup_close(&(*claim)->folder);
    cleanup_close(&(*claim)->file);
    free(*claim);
}

int claim_take(const struct store *store, const char *name, struct claim **held)
{
    CLEANUP(claim_free) struct claim *claim = malloc(sizeof *claim);
    if (!claim)
        return -ENOMEM;
    *claim = (struct claim){*store,
                            store_folder(store, FOLDER_LEASES),
                            -1,
                            name,
                            .holder = writer_id_new(),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .wake = PTHREAD_COND_INITIALIZER};
    TRY(claim->folder);
    TRY(try_claim(claim));
    int result = -pthread_create(&claim->thread, NULL, keep_fresh, claim);
    if (result < 0)
        give_up(claim);
    else
        *held = TAKE(claim, NULL);
    return result;
}

bool claim_watch(const struct store *store, const char *name)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int folder = nfs_open_folder(store->root, FOLDER_LEASES);
    struct claim claim = {*store, folder, -1, .name = name};
    uint64_t last;
    if (highest_generation(&claim, &last) < 0)
        return false;
    load_claim(&claim, last, &text);
    return has_been_silent(&claim, last, &text);
}

uint64_t claim_generation(const struct claim *claim)
{
    return claim->file >= 0 ? claim->generation : 0;
}

int64_t claim_server_time(const struct claim *claim)
{
    struct stat status;
    return claim->file >= 0 && fstat(claim->file, &status) == 0 ? nanoseconds(status.st_mtim) : 0;
}

bool claim_follows_release(const struct claim *claim)
{
    return claim->follows_release;
}

/* Others wait for a timeout, of a second at least, from when they first see a claim. A
 * filesystem that may let two make one claim is asked each time. */
bool claim_is_sure(const struct claim *claim)
{
    return claim->file >= 0 && clock_read(CLOCK_BOOTTIME) - claim->made < SURE_FOR;
}

int claim_check(const struct claim *claim)
{
    uint64_t highest;
    if (claim_is_sure(claim))
        return 0;
    TRY(highest_generation(claim, &highest));
    return highest > claim->generation || names_other_holder(claim) ? -ESTALE : 0;
}

void claim_release(struct claim *claim)
{
    pthread_mutex_lock(&claim->lock);
    claim->ending = true;
    pthread_cond_signal(&claim->wake);
    pthread_mutex_unlock(&claim->lock);
    pthread_join(claim->thread, NULL);
    if (write_claim(claim, 0) == 0)
        memory_of(claim)->released = claim->generation;
    claim_free(&claim);
}

uint64_t claim_last_generation(const struct store *store, const char *name)
{
    uint64_t highest = 0;
    AUTO_CLOSE int folder = nfs_open_folder(store->root, FOLDER_LEASES);
    highest_generation(&(struct claim){*store, folder, -1, .name = name}, &highest);
    return highest;
}
