#include "preload/torn_reads.h"

#include "preload/subcommands.h"
#include "save/completeness.h"
#include "save/copying_tools.h"
#include "store/log/recent_saves.h"
#include "sys/path.h"
#include "sys/peek.h"

/* A process that reads more files than this is reading a data set. */
#define FILES_CHECKED 256

/* Each file is checked once, however often a loader opens it. */
static bool is_first_sight(const char *path)
{
    static uint64_t seen[FILES_CHECKED];
    static unsigned count;
    unsigned known = __atomic_load_n(&count, __ATOMIC_RELAXED);
    if (known >= FILES_CHECKED)
        return false;
    uint64_t key = hash64(path, strlen(path));
    for (unsigned i = 0; i < known; i++)
        if (__atomic_load_n(&seen[i], __ATOMIC_RELAXED) == key)
            return false;
    unsigned slot = __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&seen[slot % FILES_CHECKED], key, __ATOMIC_RELAXED);
    return true;
}

void torn_reads_warn(const struct place *place)
{
    struct stamp stamp;
    if (place->name == NAME_COMPANION || place->name == NAME_SIDECAR || copying_program_is_tool() ||
        !is_first_sight(place->path) || stamp_at(AT_FDCWD, place->path, &stamp) < 0 ||
        !S_ISREG(stamp.mode) || recent_saves_find(&stamp, NULL))
        return;
    AUTO_PEEK struct peek file = peek_open(place->path);
    if (file.fd >= 0 && check_shows_cut(completeness_check(file.fd, path_base(place->path))))
        subcommands_explain_torn(place);
}
