#include "preload/subcommands.h"

#include "preload/folder_cache.h"
#include "preload/spool/spool_waits.h"
#include "spool/losses.h"
#include "spool/markers.h"
#include "store/keeper_notices.h"
#include "store/keeper_socket.h"
#include "store/log/own_launch.h"
#include "store/log/run_record.h"
#include "store/log/run_trail.h"
#include "store/log/writer_log.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/locked.h"
#include "sys/path.h"
#include "sys/spawn.h"

#include <stdio.h>
#include <sysexits.h>

#define KEEPERS_AT_A_TIME 32
#define COMMAND_TRIES 4
#define KEEPER_SPAN (10 * SECOND)
#define CHECK_EVERY (250 * MILLISECOND)
#define REST_WAIT_MAX (5 * SECOND)

/* From the kernel, not from dladdr: LD_PRELOAD may be relative to a directory that we have left. */
static char *find_own_file(void)
{
    AUTO_BUF struct buf maps = {0};
    file_load_at(AT_FDCWD, "/proc/self/maps", 64 * MIB, &maps);
    for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));) {
        char *end, *path = strchr(line, '/');
        if (path && strtoull(line, &end, 16) <= (uintptr_t)find_own_file &&
            (uintptr_t)find_own_file < strtoull(end + 1, NULL, 16))
            return strdup(path);
    }
    return NULL;
}

char *subcommands_program(void)
{
    static char *cached;
    char *path = __atomic_load_n(&cached, __ATOMIC_ACQUIRE);
    if (path)
        return path;
    AUTO_FREE char *own = find_own_file();
    if (own && (path = path_find_sibling(own, "ckptsafe")))
        __atomic_store_n(&cached, path, __ATOMIC_RELEASE);
    else
        notice_once("", "the ckptsafe command is not beside libckptsafe.so: saves are atomic and "
                        "kept, but nothing packs history or recovers a broken set");
    return path;
}

/* A program that saves to thousands of directories gets keepers for a few at a time. The saves in
 * the rest are as safe, and are folded and packed by the first command that looks there. */
static bool may_start_keeper(void)
{
    static int64_t started[KEEPERS_AT_A_TIME];
    static unsigned count;
    int64_t *oldest = &started[__atomic_load_n(&count, __ATOMIC_RELAXED) % COUNT_OF(started)];
    int64_t then = __atomic_load_n(oldest, __ATOMIC_RELAXED);
    if (then && clock_steady() - then < KEEPER_SPAN)
        return false;
    __atomic_store_n(oldest, clock_steady(), __ATOMIC_RELAXED);
    __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
    return true;
}

static void start_keeper(const struct store *store)
{
    if (settings()->no_keeper || keeper_running(store) || !store_in_place(store) ||
        !may_start_keeper() || !subcommands_program())
        return;
    int result =
        spawn_detached((char *[]){subcommands_program(), "-C", store->dir_path, "keeper", NULL});
    if (result < 0)
        notice_once("", "history is not packed in the background: cannot start the keeper: %s",
                    strerror(-result));
}

/* The stores that this process has saved to or resumed from lately. */
static struct visit {
    uint64_t store;
    notices_cursor notices;
    int64_t time; /* when a save last looked for notices; 0 before the first */
    bool busy;
    char *unread; /* the directory, if it has been saved to since its notices were last read */
} visits[13];

static uint64_t key_of(const struct store *store)
{
    return hash64(store->path, strlen(store->path));
}

/* NULL if another thread has it. The notices from before the first visit are not for us. */
static struct visit *visit_begin(const struct store *store)
{
    uint64_t key = key_of(store);
    struct visit *visit = &visits[key % COUNT_OF(visits)];
    if (__atomic_exchange_n(&visit->busy, true, __ATOMIC_ACQUIRE))
        return NULL;
    key ^= getpid();
    if (visit->store != key) {
        free(visit->unread);
        VEC_FREE(&visit->notices);
        *visit = (struct visit){key, .busy = true};
        keeper_notices_skip(store, &visit->notices);
    }
    return visit;
}

static void visit_end(struct visit *visit)
{
    if (visit)
        __atomic_store_n(&visit->busy, false, __ATOMIC_RELEASE);
}

static uint64_t told_of_loss_in;

static void tell_news_of_loss(const struct store *store)
{
    if (__atomic_load_n(&told_of_loss_in, __ATOMIC_RELAXED) != key_of(store) &&
        run_record_is_rank_zero() && loss_news_tell(store))
        __atomic_store_n(&told_of_loss_in, key_of(store), __ATOMIC_RELAXED);
}

/* At the first read or save of a checkpoint, which shows this process to be the resume. */
static void end_news_of_loss(const struct store *store)
{
    if (__atomic_load_n(&told_of_loss_in, __ATOMIC_RELAXED) == key_of(store))
        loss_news_remove(store);
}

void subcommands_after_save(const struct store *store)
{
    struct visit *visit = visit_begin(store);
    if (!visit)
        return;
    if (!visit->time) {
        folder_cache_forget();
        end_news_of_loss(store);
        run_trail_note_save(store->dir_path);
    }
    if (!visit->time || clock_steady() - visit->time > CHECK_EVERY) {
        keeper_notices_pass_on(store, &visit->notices);
        start_keeper(store);
        visit->time = clock_steady();
        free(TAKE(visit->unread, NULL));
    } else if (!visit->unread) {
        visit->unread = strdup(store->dir_path);
    }
    visit_end(visit);
}

void subcommands_at_exit(void)
{
    for (struct visit *visit = visits; visit < visits + COUNT_OF(visits); visit++) {
        AUTO_STORE struct store store = STORE_CLOSED;
        if (!__atomic_exchange_n(&visit->busy, true, __ATOMIC_ACQUIRE) && visit->unread &&
            store_open(visit->unread, false, &store) == 0 &&
            visit->store == (key_of(&store) ^ getpid()))
            keeper_notices_pass_on(&store, &visit->notices);
    }
}

/* Whether a writer that is not known to be alive has a log, or live files await recovery. */
static bool recovery_may_be_due(const struct store *store, bool *spooling)
{
    /* The logs first: a fold makes the marker before it removes them. */
    AUTO_STRINGS strings logs = {0};
    store_list(store, FOLDER_LOGS, &logs);
    struct host here = logs.count ? host_self() : (struct host){0};
    struct marker marker;
    bool elsewhere = false;
    if (strings_have(&logs, LOSS_NEWS))
        tell_news_of_loss(store);
    VEC_EACH (name, &logs)
        *spooling |= marker_parse(*name, &marker);
    /* A process without a spool sees a save only once it has drained. */
    if (*spooling && !spool_is_set())
        return true;
    VEC_EACH (name, &logs) {
        struct process writer;
        if (!writer_id_parse(*name, &writer) || marker_parse(*name, &marker))
            continue;
        if (host_equal(writer.host, here) && !process_alive(&writer))
            return true;
        elsewhere |= !host_equal(writer.host, here);
    }
    if (elsewhere && !own_launch_has_begun(store, &logs))
        return true;
    store_refresh(store);
    return file_exists_at(store->root, FILE_UNRECOVERED);
}

/* A scheduler sends its signals to every process of the job, whatever its group. */
static int run_despite_signals(char *const argv[])
{
    int result, tries = 0;
    do
        result = spawn_and_wait(argv);
    while ((result > 128 || result == -EINTR) && ++tries < COMMAND_TRIES);
    return result;
}

/* Returns whether it ran. */
static bool run_recovery(const char *dir)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    if (store_open(dir, false, &store) < 0)
        return false;
    bool spooling = false;
    if (!recovery_may_be_due(&store, &spooling)) {
        own_launch_note_clean(dir);
        return false;
    }
    if (!subcommands_program())
        return false;
    int result = run_despite_signals(
        (char *[]){subcommands_program(), "-C", store.dir_path, "recover", "--automatic", NULL});
    if (spooling)
        tell_news_of_loss(&store);
    if (result < 0 || result > 1)
        notice_once(dir, "'%s' may hold files of different saves: recovery did not finish", dir);
    else if (result == 0)
        own_launch_note_clean(dir);
    return true;
}

static pthread_mutex_t recovering = PTHREAD_MUTEX_INITIALIZER;

void subcommands_recover(const struct place *place)
{
    static uint64_t last_dir;
    static int64_t rest_until;
    if (spool_is_set() && place->allowed && !writer_log_exists_in(place->dir))
        spool_waits_for_the_dead(place->dir);
    if (place->allowed && !place->has_store)
        own_launch_note_clean(place->dir);
    if (!place->allowed || !place->has_store || writer_log_exists_in(place->dir))
        return;
    LOCKED(&recovering);
    uint64_t dir = hash64(place->dir, strlen(place->dir)) ^ getpid();
    int64_t start = clock_steady();
    /* A program that polls beside other hosts' writers spends at most a tenth of its time here. */
    if ((dir != last_dir || start > rest_until) && run_recovery(place->dir)) {
        last_dir = dir;
        rest_until = start + 10 * (clock_steady() - start);
    }
}

void subcommands_explain_torn(const struct place *place)
{
    if (subcommands_program())
        spawn_and_wait((char *[]){subcommands_program(), "-C", place->dir, "torn", "--",
                                  (char *)place->relative, NULL});
}

bool subcommands_warn_of_bad_read(const struct place *place)
{
    /* If the checkpoint has no version yet, the first save passes on what the keeper finds. */
    AUTO_STORE struct store store = STORE_CLOSED;
    if (store_open(place->dir, false, &store) == 0) {
        visit_end(visit_begin(&store));
        end_news_of_loss(&store);
    }
    char *argv[] = {subcommands_program(),   "-C", place->dir, "recover", "--before-read",
                    (char *)place->relative, NULL};
    return subcommands_program() && spawn_and_wait(argv) == EX_TEMPFAIL;
}

void subcommands_after_fork(void)
{
    recovering = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

int subcommands_ask_for_room(const char *dir, const char *flag, uint64_t bytes)
{
    char wanted[48];
    snprintf(wanted, sizeof wanted, "--%s=%llu", flag, (unsigned long long)bytes);
    return subcommands_program() ? spawn_and_wait((char *[]){subcommands_program(), "-C",
                                                             (char *)dir, "room", wanted, NULL})
                                 : -ENOENT;
}

int subcommands_check_compressed(const char *path, const char *target)
{
    char *argv[] = {subcommands_program(), "check-compressed", (char *)path, (char *)target, NULL};
    return subcommands_program() ? run_despite_signals(argv) : -ENOENT;
}

/* A keeper without writers is about to end, and its heartbeat is the last to go. */
static bool keeper_is_ending(const struct store *store)
{
    AUTO_STRINGS strings logs = {0};
    AUTO_STRINGS strings beats = {0};
    store_list(store, FOLDER_LOGS, &logs);
    store_list(store, FOLDER_HOSTS, &beats);
    return !logs.count && (keeper_running(store) || beats.count);
}

void subcommands_bring_to_rest(const char *dir)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    if (store_open(dir, false, &store) < 0 || !keeper_running(&store) || !subcommands_program())
        return;
    spawn_and_wait((char *[]){subcommands_program(), "-C", store.dir_path, "pack", NULL});
    for (int64_t start = clock_steady();
         keeper_is_ending(&store) && clock_steady() - start < REST_WAIT_MAX;)
        clock_sleep(10 * MILLISECOND);
}
