#include "rollback/extraction.h"

#include "ledger/dropped_state.h"
#include "objects/whole_content.h"
#include "store/names.h"
#include "sys/clock.h"

#include <stdio.h>

#define SMALL (1 * MIB)

/* An entry has no ACL of its own: that of `access` is used. */
static void set_attributes(const struct entry *entry, struct access access, int fd)
{
    access.uid = entry->stamp.uid;
    access.gid = entry->stamp.gid;
    access.mode = entry->stamp.mode & 0777;
    /* Another user's folder, or a filesystem without modes, is no reason to stop. */
    if (entry->type == ENTRY_FOLDER)
        fchmod(fd, (entry->stamp.mode & 03777) | 0700);
    else
        access_apply(fd, &access);
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, timespec_of(entry->stamp.mtime)});
}

int entry_set_attributes(const struct entry *entry, int fd)
{
    struct access access;
    TRY(access_of(fd, &access));
    set_attributes(entry, access, fd);
    return 0;
}

struct extraction extraction_begin(struct history *history, int folder)
{
    return (struct extraction){history, folder, .id = writer_id_new()};
}

void extraction_end(struct extraction *extraction)
{
    while (extraction->unsynced_count)
        close(extraction->unsynced[--extraction->unsynced_count].fd);
}

struct store_name extraction_name(const struct extraction *extraction, size_t index)
{
    struct store_name name;
    snprintf(name.text, sizeof name.text, STAGED_PREFIX "%s",
             event_tag(extraction->id.text, index).text);
    return name;
}

static int fill(struct history *history, const struct entry *entry, int fd, const struct pace *pace)
{
    struct access stored; /* the stored copy has the ACL that the file had */
    TRY(objects_extract(history->objects, entry->hash, fd, pace));
    TRY(objects_access(history->objects, entry->hash, &stored));
    set_attributes(entry, stored, fd);
    if (entry->stamp.size > SMALL)
        return file_sync(fd);
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return 0;
}

int extraction_add(struct extraction *extraction, size_t index, const struct entry *entry,
                   const struct pace *pace)
{
    struct store_name name = extraction_name(extraction, index);
    if (extraction->unsynced_count == COUNT_OF(extraction->unsynced))
        TRY(extraction_sync(extraction));
    extraction->failed_path = entry->track->path;
    if (entry_lacks_optimizer(entry))
        return -ENODATA;
    if (entry->type == ENTRY_SYMLINK)
        return sys_result(symlinkat(entry->link, extraction->folder, name.text));
    AUTO_CLOSE int fd =
        file_open_at(extraction->folder, name.text, O_RDWR | O_CREAT | O_EXCL, 0600);
    TRY(fd);
    int result = fill(extraction->history, entry, fd, pace);
    if (result < 0)
        unlinkat(extraction->folder, name.text, 0);
    else if (entry->stamp.size <= SMALL)
        extraction->unsynced[extraction->unsynced_count++] =
            (struct unsynced){TAKE(fd, -1), entry->track->path};
    return result == -ENOENT ? -EBADMSG : result;
}

int extraction_sync(struct extraction *extraction)
{
    /* A failure is for good: the fsync is not tried again, and no file may get its name. */
    for (size_t i = 0; !extraction->sync_error && i < extraction->unsynced_count; i++) {
        extraction->failed_path = extraction->unsynced[i].path;
        extraction->sync_error = file_sync(extraction->unsynced[i].fd);
    }
    extraction_end(extraction);
    return extraction->sync_error;
}
