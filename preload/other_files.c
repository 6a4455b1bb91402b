#include "preload/other_files.h"

#include "preload/folder_cache.h"
#include "preload/guard.h"
#include "preload/sidecars.h"
#include "preload/subcommands.h"
#include "save/name_changes.h"
#include "store/learned.h"
#include "store/log/recent_saves.h"
#include "store/log/writer_log.h"
#include "sys/clock.h"
#include "sys/path.h"

/* A look takes well under a hundredth of the time that pays for it. */
#define LOOK_PRICE (5 * MILLISECOND)
#define LOOKS_SAVED_UP 32
#define SKIPS_MAX 63

/* Threads may race on all that is static here, which at worst costs or misses one look. */
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

static struct seen {
    uint32_t pattern;
    uint8_t skips, left; /* closes to pass over after each look that finds nothing */
    int64_t closed;
} seen[256];

/* The patterns of checkpoints and of candidates, which get every look. */
static uint32_t watched[64];

static struct seen *seen_for(uint32_t pattern)
{
    return &seen[(pattern >> 8) % COUNT_OF(seen)];
}

static uint32_t *watch_for(uint32_t pattern)
{
    return &watched[(pattern >> 16) % COUNT_OF(watched)];
}

static bool can_pay_for_look(int64_t now)
{
    static int64_t paid_until;
    int64_t until = MAX(LOAD(paid_until), now - LOOKS_SAVED_UP * LOOK_PRICE);
    if (until <= now)
        STORE(paid_until, until + LOOK_PRICE);
    return until <= now;
}

static void note(const char *path, enum discovery found)
{
    uint32_t pattern = name_pattern(path_base(path));
    if (found || LOAD(*watch_for(pattern)) == pattern)
        STORE(*watch_for(pattern), found ? pattern : 0);
    if (found == DISCOVERED_CHECKPOINT)
        folder_cache_forget();
}

/* Whether the pattern is new. It is not from now on. */
static bool meet(uint32_t pattern)
{
    struct seen *entry = seen_for(pattern);
    if (LOAD(entry->pattern) == pattern)
        return false;
    STORE(entry->pattern, pattern);
    STORE(entry->skips, 0);
    STORE(entry->left, 0);
    STORE(entry->closed, 0);
    return true;
}

bool other_files_look_before(uint32_t pattern, int dir, const char *path)
{
    if (LOAD(*watch_for(pattern)) == pattern)
        return true;
    if (!meet(pattern) || !can_pay_for_look(clock_read(CLOCK_MONOTONIC_COARSE)))
        return false;
    /* An earlier run may have left a model or a pointer there, or have taught the store the name.
     */
    GUARD(guard);
    struct stat status;
    return guard.entered &&
           (sidecars_follow_a_save() || strpbrk(path_base(path), "0123456789") ||
            name_speaks_of_model(path_base(path)) ||
            (fstatat(dir, path, &status, 0) == 0 && status.st_size >= LOOKS_SIZE_MIN));
}

static bool is_learned(const struct place *place)
{
    return place->protection == PROTECTED && place->name == NAME_CHECKPOINT &&
           place->folder != FOLDER_TEMP && place_classify(place->path) != NAME_CHECKPOINT;
}

void other_files_were_taken_in(void)
{
    sidecars_forget(NULL);
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        STORE(seen[i].pattern, 0);
}

static enum discovery before_write(struct place *place, bool afresh)
{
    bool logged = place->dir && writer_log_exists_in(place->dir);
    enum discovery found = discovery_before_write(place, afresh);
    if (found == DISCOVERED_CHECKPOINT && !logged && writer_log_exists_in(place->dir))
        other_files_were_taken_in();
    return found;
}

void other_files_opening(struct place *place, bool afresh)
{
    if (place->protection != PROTECTED)
        note(place->path, before_write(place, afresh));
    else if (is_learned(place))
        note(place->path, DISCOVERED_CANDIDATE);
}

static bool is_due(uint32_t pattern)
{
    if (LOAD(*watch_for(pattern)) == pattern)
        return true;
    struct seen *entry = seen_for(pattern);
    meet(pattern);
    int64_t now = clock_read(CLOCK_MONOTONIC_COARSE), last = LOAD(entry->closed);
    STORE(entry->closed, now);
    if (now - last < DISCOVERY_PAUSE)
        return false;
    uint8_t left = LOAD(entry->left);
    STORE(entry->left, left - (left > 0));
    return !left && can_pay_for_look(now);
}

/* A model may begin small, so the first few of its kind are all looked at. */
static void note_ordinary(const char *path)
{
    struct seen *entry = seen_for(name_pattern(path_base(path)));
    uint8_t skips = MIN(LOAD(entry->skips) + 1, SKIPS_MAX);
    STORE(entry->skips, skips);
    STORE(entry->left, skips / 4);
    note(path, DISCOVERED_NOTHING);
}

char *other_files_closing(uint32_t pattern, int fd)
{
    if (!pattern || !is_due(pattern))
        return NULL;
    GUARD(guard);
    char *path = NULL;
    return guard.entered && path_of_fd(fd, &path) == 0 ? path : NULL;
}

static void look_at_closed(const char *path)
{
    AUTO_PLACE struct place place = {0};
    struct stamp stamp;
    enum looks looks = file_looks_at(path, path_base(path));
    if (!looks || place_find(AT_FDCWD, path, 0, &place) < 0) {
        note_ordinary(path);
        return;
    }
    /* Another rank may have taught the store while this file was open. */
    enum discovery found =
        is_learned(&place) ? DISCOVERED_CHECKPOINT : discovery_after_write(&place, looks);
    note(path, found);
    if (found != DISCOVERED_CHECKPOINT || stamp_at(AT_FDCWD, path, &stamp) < 0)
        return;
    if (!recent_saves_find(&stamp, NULL)) {
        subcommands_recover(&place);
        sidecars_forget(path_base(path));
        sidecars_before_save(&place);
        name_change_record(&place, 0);
    }
    sidecars_after_save();
}

int other_files_closed(char *path, int result)
{
    GUARD(guard);
    if (guard.entered && result == 0)
        look_at_closed(path);
    free(path);
    return result;
}

void other_files_renaming(const char *from, struct place *to)
{
    const char *name = path_base(to->path);
    if (to->protection == PROTECTED || to->name == NAME_TEMP || to->folder == FOLDER_TEMP ||
        !is_due(name_pattern(name)))
        return;
    enum looks looks = file_looks_at(from, name);
    if (!looks) {
        note_ordinary(to->path);
        return;
    }
    enum discovery found = before_write(to, true);
    note(to->path, found == DISCOVERED_CHECKPOINT ? found : discovery_after_write(to, looks));
}
