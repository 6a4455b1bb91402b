#include "spool/markers.h"

#include "sys/nfs.h"
#include "sys/path.h"

#include <stdio.h>

#define MARKER_WORD ".spooled."

static uint32_t digest_of(const char *path, size_t length)
{
    return (uint32_t)hash64(path, length);
}

static struct store_name name_of(const struct spool_entry *entry)
{
    const char *path = path_below(entry->dir, spool_entry_target(entry));
    size_t folder = path_base(path) - path;
    struct store_name name;
    snprintf(name.text, sizeof name.text, FOLDER_LOGS "/%.63s" MARKER_WORD "%llx.%x.%x.%x",
             entry->log, (unsigned long long)entry->ended, digest_of(path, strlen(path)),
             digest_of(path, folder - (folder > 0)), digest_of(path, strcspn(path, "/")));
    return name;
}

bool marker_parse(const char *name, struct marker *marker)
{
    unsigned long long time;
    size_t length = strstr(name, MARKER_WORD) ? writer_id_parse(name, &marker->writer) : 0;
    if (!length || sscanf(name + length, MARKER_WORD "%16llx.%8x.%8x.%8x", &time, &marker->path,
                          &marker->folder, &marker->top) != 4)
        return false;
    marker->time = (int64_t)(time & RECORD_NUMBER_MAX);
    return true;
}

bool marker_may_touch(const struct marker *marker, const char *path, bool inside)
{
    uint32_t own = digest_of(path, strlen(path));
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        if (digest_of(path, slash - path) == marker->path)
            return true;
    return own == marker->path || (inside && (own == marker->folder || own == marker->top));
}

int marker_make(const struct store *store, const struct spool_entry *entry)
{
    struct store_name name = name_of(entry);
    AUTO_CLOSE int fd = nfs_create_own(store->root, name.text, O_WRONLY, 0444);
    return MIN(fd, 0);
}

void marker_touch(const struct store *store, const struct spool_entry *entry)
{
    utimensat(store->root, name_of(entry).text, NULL, AT_SYMLINK_NOFOLLOW);
}

void marker_remove(const struct store *store, const struct spool_entry *entry)
{
    unlinkat(store->root, name_of(entry).text, 0);
}

void markers_remove_of(const struct store *store, const char *log, int64_t time)
{
    struct marker marker;
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *prefix = str_format("%s" MARKER_WORD, log);
    AUTO_CLOSE int folder = prefix ? dir_open_at(store->root, FOLDER_LOGS) : -1;
    if (folder >= 0)
        dir_list_prefixed_at(folder, ".", prefix, &names);
    VEC_EACH (name, &names)
        if (marker_parse(*name, &marker) && marker.time <= time)
            unlinkat(folder, *name, 0);
}
