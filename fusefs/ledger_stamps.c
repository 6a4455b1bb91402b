#include "fusefs/ledger_stamps.h"

#include "ledger/ledger_files.h"
#include "store/stamp.h"
#include "sys/clock.h"

/* A change may leave the time as it was, within the coarsest tick that filesystems have. */
#define AT_REST_AFTER (2 * SECOND)

bool ledger_is_unchanged(const struct store *store, struct ledger_stamps *seen)
{
    /* A commit ends by making a file in the mirror. On a full disk, pruning is noted in the last.
     */
    static const char *const NAMES[] = {FOLDER_LEDGER, FOLDER_MIRROR, FILE_FORMAT};
    struct ledger_stamps now = {.at_rest = store->disk.local};
    bool same = seen->at_rest;
    int64_t time = clock_wall();
    for (size_t i = 0; now.at_rest && i < COUNT_OF(NAMES); i++) {
        struct stamp stamp = {0};
        now.at_rest = stamp_at(store->root, NAMES[i], &stamp) == 0 &&
                      time_span(stamp.mtime, time) > AT_REST_AFTER;
        same &= (now.mtimes[i] = stamp.mtime) == seen->mtimes[i];
    }
    *seen = now;
    return same && now.at_rest;
}
