#include "spool/other_spools.h"

#include "spool/markers.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/path.h"

#include <stdio.h>

#define LOOK_EVERY (100 * MILLISECOND)
#define PATIENCE_WITH_THE_LIVING 10

struct found {
    size_t count;
    int64_t latest;
    struct store_name oldest; /* marker of the host that has the last of them */
};

static bool is_meant(const struct marker *marker, struct spooled_elsewhere which)
{
    return (!which.before || marker->time < which.before) &&
           (!which.path || marker_may_touch(marker, which.path, which.inside));
}

static struct found find_markers(const struct store *store, struct spooled_elsewhere which)
{
    AUTO_STRINGS strings names = {0};
    struct found found = {0};
    struct marker marker;
    struct host here = {0}, awaited = {0};
    if (store->disk.nfs)
        nfs_drop_listing(store->root, FOLDER_LOGS);
    store_list(store, FOLDER_LOGS, &names);
    /* A marker sorts after its log. Without one, no fold would ever give it up. */
    const char *log = "/";
    VEC_EACH (name, &names) {
        bool is_marker = marker_parse(*name, &marker);
        log = is_marker ? log : *name;
        if (!is_marker || !str_starts(*name, log) || !is_meant(&marker, which))
            continue;
        here = here.boot ? here : host_self();
        if (host_equal(marker.writer.host, here))
            continue;
        found.count++;
        found.latest = MAX(found.latest, marker.time);
        awaited = marker.writer.host;
    }
    int64_t oldest = INT64_MAX;
    for (size_t i = 0; found.count && i < names.count; i++)
        if (marker_parse(names.items[i], &marker) && host_equal(marker.writer.host, awaited) &&
            marker.time < oldest) {
            oldest = marker.time;
            snprintf(found.oldest.text, sizeof found.oldest.text, "%s", names.items[i]);
        }
    return found;
}

size_t other_spools_count(const struct store *store, struct spooled_elsewhere which)
{
    return find_markers(store, which).count;
}

/* Changes whenever the file is touched, written or replaced. */
static uint64_t sign_of(const struct store *store, const char *folder, const char *name, int length)
{
    struct stamp stamp = {0};
    AUTO_FREE char *path = str_format("%s/%.*s", folder, length, name);
    if (path && store->disk.nfs)
        nfs_refresh_name(store->root, path);
    if (path)
        stamp_at(store->root, path, &stamp);
    return hash64(name, length) + (uint64_t)stamp.mtime;
}

int other_spools_await(const struct store *store, struct spooled_elsewhere which)
{
    static uint64_t waited_in_vain; /* the progress of a host that is not waited for again */
    uint64_t progress = 0, beat = 0;
    int64_t moved_at = clock_steady(), beat_at = moved_at;
    for (struct found found; (found = find_markers(store, which)).count; clock_sleep(LOOK_EVERY)) {
        const char *name = found.oldest.text;
        uint64_t new_progress = sign_of(store, FOLDER_LOGS, name, (int)strlen(name)),
                 new_beat = sign_of(store, FOLDER_HOSTS, name, HOST_KEY_LENGTH);
        int64_t now = clock_steady();
        which.before = which.before ? which.before : found.latest + 1;
        moved_at = TAKE(progress, new_progress) != new_progress ? now : moved_at;
        beat_at = TAKE(beat, new_beat) != new_beat ? now : beat_at;
        if (progress == __atomic_load_n(&waited_in_vain, __ATOMIC_RELAXED) ||
            now - MAX(moved_at, beat_at) > settings()->timeout ||
            now - moved_at > PATIENCE_WITH_THE_LIVING * settings()->timeout) {
            __atomic_store_n(&waited_in_vain, progress, __ATOMIC_RELAXED);
            return -ETIMEDOUT;
        }
    }
    return 0;
}
