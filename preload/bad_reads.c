#include "preload/bad_reads.h"

#include "preload/subcommands.h"
#include "save/copying_tools.h"
#include "store/log/run_record.h"
#include "store/log/writer_log.h"

/* A process that asks more often than this is reading a data set, or the results of a sweep. */
#define QUESTIONS_MAX 64

/* The files that were asked about, and the directories that have nothing more to tell. */
static uint64_t answered[QUESTIONS_MAX];
static unsigned count;

static uint64_t key_of(const char *path)
{
    return hash64(path, strlen(path));
}

static bool is_answered(const struct place *place)
{
    uint64_t file = key_of(place->path), dir = key_of(place->dir);
    for (size_t i = 0; i < QUESTIONS_MAX; i++) {
        uint64_t key = __atomic_load_n(&answered[i], __ATOMIC_RELAXED);
        if (key == file || key == dir)
            return true;
    }
    return __atomic_load_n(&count, __ATOMIC_RELAXED) >= QUESTIONS_MAX;
}

/* One that has saved there hears from the keeper instead. */
void bad_reads_warn(const struct place *place)
{
    if (place->name == NAME_COMPANION || place->name == NAME_SIDECAR || copying_program_is_tool() ||
        is_answered(place) || !run_record_is_rank_zero() || writer_log_exists_in(place->dir))
        return;
    uint64_t *slot = &answered[__atomic_fetch_add(&count, 1, __ATOMIC_RELAXED) % QUESTIONS_MAX];
    bool others_are_bad = subcommands_warn_of_bad_read(place);
    __atomic_store_n(slot, key_of(others_are_bad ? place->path : place->dir), __ATOMIC_RELAXED);
}
