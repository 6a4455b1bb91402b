#include "save/discovery.h"

#include "save/data_sets.h"
#include "save/early_pointers.h"
#include "save/name_changes.h"
#include "store/learned.h"
#include "store/log/writer_log.h"
#include "store/settings.h"
#include "store/word_lists.h"
#include "sys/clock.h"
#include "sys/locked.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "sys/text.h"

#include <ctype.h>

#define BY_CONTENT "its content is a model's"
#define BY_NAME "it is a sizeable binary file whose name speaks of a model or a step"
#define BY_OVERWRITING "it is a sizeable binary file that a run kept overwriting"
#define BY_COMPANY "it is a sizeable binary file that came with a checkpoint"
#define BY_NUMBERING "it is a sizeable binary file that a run kept numbering"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The latest files that might be checkpoints, oldest first. */
static struct sighting {
    char *path;
    int64_t time;
    uint32_t pattern; /* of the whole path */
    enum looks looks;
    const char *why; /* once it has proved to be one */
} sightings[24];
static size_t sighting_count;

static void forget(struct sighting *sighting)
{
    free(sighting->path);
    memmove(sighting, sighting + 1, (sightings + --sighting_count - sighting) * sizeof *sighting);
}

static void remember(const char *path, enum looks looks, const char *why)
{
    char *copy = strdup(path);
    if (!copy)
        return;
    for (size_t i = sighting_count; i-- > 0;)
        if (str_equal(sightings[i].path, path))
            forget(&sightings[i]);
    if (sighting_count == COUNT_OF(sightings))
        forget(sightings);
    sightings[sighting_count++] =
        (struct sighting){copy, clock_steady(), name_pattern(path), looks, why};
}

/* The user's own settings are no gap. */
static bool is_of_interest(const struct place *place)
{
    return place->path && (place->protection != PROTECTED || place->folder == FOLDER_TEMP) &&
           !place->carried && !strstr(place->path, "/" STORE_NAME) &&
           !place_is_of_the_system(place->path) && !globs_match(settings()->exclude, place->path) &&
           (place->allowed || !(settings()->dirs || text_mentions(place->path, "cache"))) &&
           !path_says_data(place->path);
}

static bool is_passing(const struct place *place)
{
    return place_classify(place->path) == NAME_TEMP || place->folder == FOLDER_TEMP;
}

static bool can_be_protected(const struct place *place)
{
    return place->allowed && place->name > NAME_TEMP && place->folder != FOLDER_TEMP;
}

/* What would protect the file, as it is typed in a shell. */
static void put_setting(struct buf *out, const struct place *place)
{
    AUTO_FREE char *folder = path_folder(place->path);
    AUTO_BUF struct buf glob = {0};
    if (folder && (!place->allowed || place->folder == FOLDER_TEMP)) {
        buf_puts(out, "CKPTSAFE_DIR=");
        text_quote(out, folder);
    }
    if (place_classify(place->path) == NAME_CHECKPOINT)
        return;
    for (const char *at = path_base(place->path); *at; at += MAX(strspn(at, "0123456789"), 1))
        buf_add(&glob, isdigit((unsigned char)*at) ? "*" : strchr(":[\\", *at) ? "?" : at, 1);
    buf_puts(out, out->length ? " CKPTSAFE_INCLUDE=" : "CKPTSAFE_INCLUDE=");
    text_quote(out, buf_text(&glob));
}

static enum discovery name_the_gap(const struct place *place, const char *obstacle)
{
    static uint32_t named[16];
    uint32_t pattern = name_pattern(place->path);
    if (TAKE(named[(pattern >> 1) % COUNT_OF(named)], pattern) == pattern)
        return DISCOVERED_NOTHING;
    AUTO_BUF struct buf setting = {0};
    put_setting(&setting, place);
    notice(NOTICE_WARNING, "'%s' looks like a checkpoint, and is not protected: %s; %s would do it",
           place->path,
           obstacle                       ? obstacle
           : !place->allowed              ? "it lies in a hidden or a system folder"
           : place->folder == FOLDER_TEMP ? "its folder is named like a temporary one"
           : place->name == NAME_TEMP     ? "it is named like a temp file"
                                          : "it is named like a log, a database or media",
           buf_text(&setting));
    return DISCOVERED_NOTHING;
}

static void learn(struct place *place, const char *why)
{
    int result = learned_add(place->dir, LESSON_MODEL, path_base(place->path), why);
    if (result == 0)
        notice(NOTICE_DEBUG, "protecting '%s': %s", place->path, why);
    place->has_store |= result == 0 || result == -EEXIST;
    place_take_for_checkpoint(place);
}

/* A new history begins with the saves that were waited on, in their order, and so in their sets.
 * Their names are learned afterwards, or the keeper might find the files first. */
static void take_in_earlier(const struct place *now, const char *why)
{
    AUTO_FREE char *own = path_folder(now->path);
    struct stamp newest = {0};
    for (int pass = 0; own && pass < 2; pass++)
        for (struct sighting *each = sightings; each < sightings + sighting_count; each++) {
            AUTO_PLACE struct place place = {0};
            AUTO_FREE char *other = path_folder(each->path);
            if (each->why || !other || name_pattern(other) != name_pattern(own) ||
                place_find(AT_FDCWD, each->path, 0, &place) < 0 || !can_be_protected(&place))
                continue;
            place_take_for_checkpoint(&place);
            stamp_at(AT_FDCWD, each->path, &newest);
            if (pass == 0)
                name_change_record(&place, 0);
            else
                learn(&place,
                      each->why = each->pattern == name_pattern(now->path) ? why : BY_COMPANY);
        }
    /* What has come since the pause is the next checkpoint's. */
    if (newest.mode && writer_log_exists_in(now->dir))
        early_pointers_take_in(now->dir, newest.mtime,
                               newest.mtime + MAX(clock_age(newest.mtime) / 2, 0));
}

static enum discovery protect(struct place *place, const char *why)
{
    if (!can_be_protected(place))
        return name_the_gap(place, NULL);
    if (writer_log_is_impossible_in(place->dir) || data_set_includes(place, NULL))
        return DISCOVERED_NOTHING;
    learn(place, why);
    remember(place->path, LOOKS_MODEL, why);
    return DISCOVERED_CHECKPOINT;
}

/* What this process has done under names like this one. */
struct habit {
    struct sighting *last;
    size_t count;
    bool overwrites;
};

static struct habit habit_of(const struct place *place)
{
    struct habit habit = {0};
    uint32_t pattern = name_pattern(place->path);
    for (struct sighting *each = sightings; each < sightings + sighting_count; each++)
        if (each->pattern == pattern) {
            habit.last = each;
            habit.count++;
            habit.overwrites |= str_equal(each->path, place->path);
        }
    return habit;
}

static bool counts_steps(const char *name)
{
    return text_mentions(name, "epoch step iter ckpt checkpoint");
}

static bool has_letters(const char *name)
{
    for (const char *dot = strrchr(name, '.'); *name && name != dot; name++)
        if (isalpha((unsigned char)*name))
            return true;
    return false;
}

/* Files that come one upon the other are a data set, or shards. */
static enum discovery forget_habit(uint32_t pattern)
{
    for (size_t i = sighting_count; i-- > 0;)
        if (sightings[i].pattern == pattern)
            forget(&sightings[i]);
    return DISCOVERED_NOTHING;
}

static enum discovery judge_habit(struct place *place, struct habit habit, bool afresh)
{
    const struct sighting *last = habit.last;
    const char *name = path_base(place->path);
    if (last->why)
        return protect(place, last->why);
    /* A temp file that has gone was renamed, as it should be. */
    if (clock_steady() - last->time < DISCOVERY_PAUSE ||
        (is_passing(place) && !file_exists_at(AT_FDCWD, last->path)))
        return forget_habit(last->pattern);
    if (habit.overwrites && !afresh && can_be_protected(place))
        return name_the_gap(place, "it is changed in place, as a database would be");
    if (!habit.overwrites) {
        bool counts = counts_steps(name);
        if (habit.count < 2)
            return DISCOVERED_CANDIDATE;
        if (!has_letters(name) || (!can_be_protected(place) && !counts))
            return forget_habit(last->pattern);
        if (last->looks == LOOKS_CONTAINER && !counts && data_set_is_sample(last->path))
            return name_the_gap(place, "such files may as well be a data set");
    }
    const char *why = habit.overwrites ? BY_OVERWRITING : BY_NUMBERING;
    if (can_be_protected(place) && !place->has_store && !writer_log_is_impossible_in(place->dir) &&
        !data_set_surrounds(place, place->path))
        take_in_earlier(place, why);
    return protect(place, why);
}

static const char *proof_of(const struct place *place, enum looks looks)
{
    const char *name = path_base(place->path);
    bool named = (looks && name_speaks_of_model(name)) ||
                 (looks == LOOKS_BINARY && counts_steps(name) && strpbrk(name, "0123456789"));
    return looks == LOOKS_MODEL ? BY_CONTENT : named ? BY_NAME : NULL;
}

enum discovery discovery_before_write(struct place *place, bool afresh)
{
    if (!is_of_interest(place))
        return DISCOVERED_NOTHING;
    LOCKED(&lock);
    enum looks looks = can_be_protected(place) ? file_looks_at(place->path, path_base(place->path))
                                               : LOOKS_ORDINARY;
    const char *proof = proof_of(place, looks);
    if (proof && (afresh || looks == LOOKS_MODEL))
        return protect(place, proof);
    struct habit habit = habit_of(place);
    if (!habit.last || (place->allowed && place->name == NAME_IGNORED))
        return DISCOVERED_NOTHING;
    return judge_habit(place, habit, afresh || !habit.overwrites);
}

enum discovery discovery_after_write(struct place *place, enum looks looks)
{
    if (!looks || !is_of_interest(place))
        return DISCOVERED_NOTHING;
    LOCKED(&lock);
    if (place->allowed && place->name == NAME_IGNORED)
        return looks == LOOKS_MODEL ? name_the_gap(place, NULL) : DISCOVERED_NOTHING;
    const char *proof = can_be_protected(place) ? proof_of(place, looks) : NULL;
    if (proof)
        return protect(place, proof);
    remember(place->path, looks, NULL);
    return DISCOVERED_CANDIDATE;
}

void discovery_after_fork(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        sighting_count = 0;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
