#include "upkeep/keeper_child.h"

#include "store/config.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/spawn.h"
#include "upkeep/space/expiry.h"
#include "upkeep/throttle.h"
#include "upkeep/upkeep.h"

#define PAUSE_BEFORE_RETRY (500 * MILLISECOND)

int keeper_child_work(const struct store *store)
{
    AUTO_HISTORY struct history *history = NULL;
    struct throttle throttle;
    AUTO_CONFIG struct config config = config_load(store);
    char *remote = settings()->remote ? settings()->remote : config.parsed.remote;
    AUTO_UPKEEP struct upkeep upkeep = {/* A version that waits to be packed is not off-site yet. */
                                        .pace =
                                            remote ? NULL : throttle_start(&throttle, STDIN_FILENO),
                                        .yielding = true};
    throttle_lower_priority();
    int result = history_open(store->dir_path, false, &history);
    if (result == 0)
        result = upkeep_pack(history, &upkeep);
    if (result == -EAGAIN) {
        clock_sleep(PAUSE_BEFORE_RETRY);
        return KEEPER_CHILD_TRY_LATER;
    }
    if (result < 0 && store_in_place(store))
        notice(NOTICE_WARNING, "the keeper of '%s' cannot pack: %s", store->dir_path,
               store_strerror(result));
    expiry_sweep(store->dir_path);
    if (config.foreign_remote && !remote)
        notice(NOTICE_WARNING,
               "the history of '%s' is not pushed: its remote was set for another copy or by "
               "another user; see `ckptsafe config`",
               store->dir_path);
    char *push[] = {"/proc/self/exe", "-C", store->dir_path, "push", "--", remote, NULL};
    if (remote && spawn_and_wait(push) != 0)
        notice(NOTICE_WARNING,
               "the history of '%s' is not off-site: `ckptsafe push` failed; run it to see why",
               store->dir_path);
    return 0;
}
