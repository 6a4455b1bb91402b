#include "rollback/leftovers.h"

#include "store/space/discard.h"
#include "sys/clock.h"
#include "sys/notice.h"
#include "sys/path.h"

#include <stdio.h>

#define FILE_DATED "leftovers-dated"

static struct store_name leftovers_name(const char *path)
{
    struct store_name name;
    snprintf(name.text, sizeof name.text, "%08x-%.140s", (unsigned)hash64(path, strlen(path)),
             path_base(path));
    return name;
}

/* Earlier releases left each folder the mtime that it had in training. */
static void date_undated(const struct store *store, int leftovers)
{
    AUTO_STRINGS strings names = {0};
    if (file_exists_at(store->root, FILE_DATED) || dir_list_at(leftovers, ".", &names) < 0)
        return;
    VEC_EACH (name, &names)
        utimensat(leftovers, *name, NULL, AT_SYMLINK_NOFOLLOW);
    store_put_file(store, store->root, FILE_DATED, &(struct buf){0});
}

int leftovers_open(const struct store *store, bool create)
{
    int leftovers =
        create ? store_folder(store, FOLDER_LEFTOVERS) : dir_open_at(store->root, FOLDER_LEFTOVERS);
    if (leftovers >= 0)
        date_undated(store, leftovers);
    return leftovers;
}

int leftovers_put(const struct store *store, int parent, const char *path)
{
    struct store_name kept = leftovers_name(path);
    AUTO_CLOSE int leftovers = leftovers_open(store, true);
    char older[sizeof kept + 24];
    snprintf(older, sizeof older, "%s.%lld", kept.text, (long long)clock_wall());
    renameat(leftovers, kept.text, leftovers, older);
    utimensat(parent, path_base(path), NULL, AT_SYMLINK_NOFOLLOW);
    if (renameat(parent, path_base(path), leftovers, kept.text) < 0) {
        notice(NOTICE_WARNING,
               "'%s' holds files that history does not have, and stays: move it away before you "
               "resume",
               path);
        return 0;
    }
    notice(NOTICE_WARNING,
           "what else was in '%s' is now in '%s/" FOLDER_LEFTOVERS "/%s', for %d days", path,
           store->path, kept.text, KEPT_FOR_DAYS);
    return file_sync(leftovers);
}

bool leftovers_bring_back(const struct store *store, int parent, const char *path)
{
    AUTO_CLOSE int leftovers = dir_open_at(store->root, FOLDER_LEFTOVERS);
    AUTO_CLOSE int kept = dir_open_at(leftovers, leftovers_name(path).text);
    return kept >= 0 && !file_exists_at(parent, path_base(path)) &&
           renameat(leftovers, leftovers_name(path).text, parent, path_base(path)) == 0;
}
