#include "store/log/store_clock.h"

#include "store/stamp.h"
#include "sys/clock.h"
#include "sys/nfs.h"

/* On NFS the time is the file's mtime, which one call to the server reads or sets. */
int64_t store_clock_read(const struct store *store)
{
    if (store->disk.nfs) {
        struct stamp stamp;
        nfs_refresh_name(store->root, FILE_CLOCK);
        if (stamp_at(store->root, FILE_CLOCK, &stamp) < 0 || !stamp.mode) {
            nfs_refresh_folder(AT_FDCWD, store->path);
            stamp_at(store->root, FILE_CLOCK, &stamp);
        }
        return stamp.mtime & RECORD_NUMBER_MAX;
    }
    AUTO_BUF struct buf text = {0};
    struct record record;
    file_load_at(store->root, FILE_CLOCK, 256, &text);
    struct record_reader reader = {.text = text.data, .length = text.length};
    return record_next(&reader, &record) ? record_number(&record, "time") : 0;
}

static bool set_mtime(const struct store *store, int64_t time)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, timespec_of(time)};
    return utimensat(store->root, FILE_CLOCK, times, AT_SYMLINK_NOFOLLOW) == 0;
}

void store_clock_write(const struct store *store, int64_t time)
{
    if (store->disk.nfs && set_mtime(store, time))
        return;
    AUTO_BUF struct buf text = {0};
    record_begin(&text, "clock");
    record_put_number(&text, "time", time);
    record_end(&text);
    store_put_shared(store, store->root, FILE_CLOCK, &text, 0);
    if (store->disk.nfs) /* it was missing, or another user's */
        set_mtime(store, time);
}
