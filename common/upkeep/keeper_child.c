#include "upkeep/keeper_child.h"

#include "store/settings.h"
#include "sys/clock.h"
#include "sys/spawn.h"
#include "upkeep/throttle.h"
#include "upkeep/upkeep.h"

#define PAUSE_BEFORE_RETRY (500 * MILLISECOND)

int keeper_child_work(const struct store *store)
{
    AUTO_HISTORY struct history *history = NULL;
    struct throttle throttle;
    struct upkeep upkeep = {
        .retention = {.keep = settings()->keep, .max_size = settings()->max_size},
        /* A version that waits to be packed is not off-site yet. */
        .pace = settings()->remote ? NULL : throttle_start(&throttle, STDIN_FILENO),
        .yielding = true};
    throttle_lower_priority();
    int result = history_open(store->dir_path, false, &history);
    if (result == 0)
        result = upkeep_pack(history, &upkeep);
    VEC_FREE(&upkeep.pruned);
    if (result == -EAGAIN) {
        clock_sleep(PAUSE_BEFORE_RETRY);
        return KEEPER_CHILD_TRY_LATER;
    }
    if (result < 0 && store_in_place(store))
        notice(NOTICE_WARNING, "the keeper of '%s' cannot pack: %s", store->dir_path,
               store_strerror(result));
    char *push[] = {"/proc/self/exe",   "-C", store->dir_path, "push", "--",
                    settings()->remote, NULL};
    if (settings()->remote && spawn_and_wait(push) != 0)
        notice(NOTICE_WARNING,
               "the history of '%s' is not off-site: `ckptsafe push` failed; run it to see why",
               store->dir_path);
    return 0;
}
