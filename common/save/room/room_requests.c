#include "save/room/room_requests.h"

#include "store/config.h"
#include "store/log/run_record.h"
#include "store/space/store_size.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/room.h"

/* A call is given up after this many tries for which there was room all along. */
#define IDLE_TRIES 4
/* And after this many if room did lack, but others made some and took it again, as ranks do. */
#define RACED_TRIES 64
/* Asking in vain takes at most a tenth of the program's time. */
#define REST_TIMES 10
#define REQUIRE_STEP_MAX (64 * MIB)
/* For the records of a save. */
#define RECORD_BYTES (16 * KIB)

static room_listener *listener;

/* After a question that has got us nothing, the same or a larger one waits. */
static struct rest {
    int64_t until;
    uint64_t bytes;
} after_expected, after_needed, after_recorded;

void room_requests_listen(room_listener *new_listener)
{
    listener = new_listener;
}

static int ask(const char *dir, const char *flag, uint64_t bytes)
{
    return listener ? listener(dir, flag, bytes) : ROOM_LACKING;
}

static bool is_resting(const struct rest *rest, uint64_t bytes)
{
    return bytes >= __atomic_load_n(&rest->bytes, __ATOMIC_RELAXED) &&
           clock_steady() < __atomic_load_n(&rest->until, __ATOMIC_RELAXED);
}

static void begin_rest(struct rest *rest, int64_t asked_at, uint64_t bytes)
{
    __atomic_store_n(&rest->bytes, bytes, __ATOMIC_RELAXED);
    __atomic_store_n(&rest->until, asked_at + REST_TIMES * (clock_steady() - asked_at),
                     __ATOMIC_RELAXED);
}

static bool has_room(struct room room, uint64_t bytes)
{
    return room.bytes.left >= (int64_t)room_with_margin(bytes) &&
           room.files.left >= ROOM_MARGIN_FILES;
}

bool room_is_there(const char *dir, uint64_t bytes)
{
    AUTO_CLOSE int fd = file_open_at(AT_FDCWD, dir, O_PATH, 0);
    return fd < 0 || has_room(room_measure(fd, false), bytes);
}

void room_expect(const char *dir, uint64_t bytes)
{
    if (room_is_there(dir, bytes) || is_resting(&after_expected, bytes))
        return;
    int64_t start = clock_steady();
    if (ask(dir, "expected", bytes) != ROOM_MADE)
        begin_rest(&after_expected, start, bytes);
}

uint64_t room_require(const char *dir, uint64_t bytes, bool try_it)
{
    AUTO_CLOSE int fd = file_open_at(AT_FDCWD, dir, O_PATH, 0);
    if (fd < 0)
        return MAX(bytes, REQUIRE_STEP_MAX);
    struct room room = room_measure(fd, true);
    if (try_it && !disk_is_local(fd)) {
        bytes = MAX(bytes, 4 * MIB); /* which is worth the calls to the server */
        int64_t had = room_probe(fd, room_with_margin(bytes), false);
        room.bytes.left = had < 0 && !error_is_no_room((int)had) ? room.bytes.left : had;
    }
    if (has_room(room, bytes))
        return MAX(bytes, MIN((uint64_t)room.bytes.left / 16, REQUIRE_STEP_MAX));
    room_retry(&(struct room_tries){.saving = try_it}, -ENOSPC, dir, bytes);
    return room_with_margin(bytes) / 2 + bytes / 2;
}

/* The fold knows which experiment a limit binds. Here it is enough to know that none is near. */
void room_admit(const struct store *store, uint64_t bytes)
{
    AUTO_CONFIG struct config config = config_load(store);
    uint64_t own = settings()->limits.max_size, limit = own ? own : config.parsed.limits.max_size;
    struct store_size size;
    if (limit && run_record_is_rank_zero() && store_size_measure(store->root, ".", &size) == 0 &&
        size.stored + size.shared + bytes + RECORD_BYTES > limit)
        ask(store->dir_path, "admitted", bytes + RECORD_BYTES);
}

static bool lacks_room_now(const char *dir, uint64_t bytes)
{
    AUTO_CLOSE int fd = dir ? file_open_at(AT_FDCWD, dir, O_PATH, 0) : -1;
    return fd >= 0 && !has_room(room_measure(fd, true), bytes);
}

static bool ask_after_failure(struct rest *rest, unsigned *idle, const char *dir, const char *flag,
                              uint64_t bytes)
{
    int64_t start = clock_steady();
    unsigned most = lacks_room_now(dir, bytes) ? RACED_TRIES : IDLE_TRIES;
    int answer = ask(dir, flag, bytes);
    /* A killed command has said nothing, and may have made the room. */
    if (answer == ROOM_MADE || (answer > ROOM_LACKING && (*idle)++ < most))
        return true;
    begin_rest(rest, start, bytes);
    return false;
}

bool room_retry(struct room_tries *tries, int error, const char *dir, uint64_t bytes)
{
    return error_is_no_room(error) && dir && (tries->saving || !is_resting(&after_needed, bytes)) &&
           ask_after_failure(&after_needed, &tries->idle, dir, "needed", bytes);
}

bool room_retry_record(unsigned *idle, const char *dir)
{
    return !is_resting(&after_recorded, RECORD_BYTES) &&
           ask_after_failure(&after_recorded, idle, dir, "recorded", RECORD_BYTES);
}

bool room_go_on(const char *dir, uint64_t bytes)
{
    return lacks_room_now(dir, bytes) && room_retry(&(struct room_tries){0}, -ENOSPC, dir, bytes);
}
