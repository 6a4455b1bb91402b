#include "save/failed_saves.h"

#include "save/copying_tools.h"
#include "store/file_intake.h"
#include "sys/clock.h"
#include "sys/path.h"
#include "sys/room.h"

#include <stdio.h>

#define RESUME_WITHIN (60 * SECOND)

struct store_name failed_save_name(const char *path, const struct stamp *before)
{
    uint64_t key[] = {hash64(path, strlen(path)), before->inode, before->size, before->mtime};
    const char *base = path_base(path);
    struct store_name name;
    snprintf(name.text, sizeof name.text, "%012llx-%s",
             (unsigned long long)hash64(key, sizeof key) >> 16,
             base + strlen(base) - MIN(strlen(base), 128));
    return name;
}

int failed_save_keep(const struct store *store, int folder, const char *name, const char *path,
                     const struct stamp *before, bool precious)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(folder, name, &status);
    TRY(fd);
    if (!precious && room_free(store->root) / 3 < MAX((uint64_t)status.st_size, before->size))
        return -ENOSPC;
    AUTO_CLOSE int aside = store_folder(store, FOLDER_ASIDE);
    TRY(aside);
    struct file_intake intake = {fd, folder, name, path, .link_first = true, .not_durable = true};
    TRY(file_intake_add(store, &intake, aside, failed_save_name(path, before).text));
    return sys_result(unlinkat(folder, name, 0));
}

char *failed_save_find_piece(const struct place *place, struct stamp *piece)
{
    struct stamp before;
    AUTO_FREE char *store = store_path_for(place->dir);
    if (!store || stamp_at(AT_FDCWD, place->path, &before) < 0)
        return NULL;
    AUTO_FREE char *path = str_format("%s/" FOLDER_ASIDE "/%s", store,
                                      failed_save_name(place->relative, &before).text);
    if (!path || stamp_at(AT_FDCWD, path, piece) < 0 || !S_ISREG(piece->mode) ||
        (clock_age(piece->mtime) > RESUME_WITHIN && !copying_program_is_downloader()))
        return NULL;
    return TAKE(path, NULL);
}
