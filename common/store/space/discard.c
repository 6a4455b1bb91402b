#include "store/space/discard.h"

#include "store/names.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/process.h"

#include <stdio.h>

#define TRIES_MAX 8

/* A keeper may still be writing in it. */
static int remove_busy_tree(int parent, const char *name)
{
    int result = -ENOTEMPTY;
    for (int tries = 0; tries < TRIES_MAX && result == -ENOTEMPTY; tries++)
        result = tree_remove_at(parent, name);
    return result == -ENOENT ? 0 : result;
}

int discard_tree(int parent, const char *name)
{
    char doomed[48];
    snprintf(doomed, sizeof doomed, DISCARDED_PREFIX "%08x", random_number());
    int result = sys_result(renameat(parent, name, parent, doomed));
    if (error_is_no_room(result)) /* not even for a name */
        return remove_busy_tree(parent, name);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    TRY(file_sync(parent));
    return remove_busy_tree(parent, doomed);
}

void discard_finish(int parent)
{
    AUTO_STRINGS strings names = {0};
    dir_list_prefixed_at(parent, ".", DISCARDED_PREFIX, &names);
    if (names.count && file_sync(parent) == 0)
        VEC_EACH (name, &names)
            tree_remove_at(parent, *name);
}

bool discard_is_due(int64_t since)
{
    return clock_age(since) > SECOND * 3600 * 24 * KEPT_FOR_DAYS;
}
