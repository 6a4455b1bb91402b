#include "report/space/history_search.h"

#include "store/names.h"
#include "store/settings.h"
#include "store/store.h"
#include "sys/path.h"

#include <fts.h>

static int add_found(struct history_search *search, const char *dir, size_t length)
{
    AUTO_FREE char *path = strndup(dir, MAX(length, 1));
    if (!path)
        return -ENOMEM;
    TRY(VEC_PUSH(&search->found, (struct found_history){path, strstr(path, "/" REMOVED_NAME "/")}));
    path = NULL;
    return 0;
}

static int add_holder(struct history_search *search, const char *trash)
{
    AUTO_FREE char *holder = path_folder(trash);
    return !holder                            ? -ENOMEM
           : strstr(holder, "/" REMOVED_NAME) ? 0
                                              : strings_add(&search->holders, holder);
}

static int visit_folder(FTS *walk, FTSENT *folder, struct history_search *search)
{
    const char *name = folder->fts_name;
    if (str_equal(name, REMOVED_NAME))
        return add_holder(search, folder->fts_path);
    if (name_is_ours(name))
        fts_set(walk, folder, FTS_SKIP);
    if (settings()->store)
        return store_exists(folder->fts_path)
                   ? add_found(search, folder->fts_path, folder->fts_pathlen)
                   : 0;
    return str_equal(name, STORE_NAME)
               ? add_found(search, folder->fts_path, folder->fts_pathlen - strlen("/" STORE_NAME))
               : 0;
}

static int by_path(const void *a, const void *b)
{
    return strverscmp(((const struct found_history *)a)->dir,
                      ((const struct found_history *)b)->dir);
}

int history_search_run(const char *root, struct history_search *search)
{
    FTS *walk =
        fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!walk)
        return last_error();
    int result = 0;
    for (FTSENT *entry; result == 0 && (errno = 0, entry = fts_read(walk));)
        if (entry->fts_info == FTS_D)
            result = visit_folder(walk, entry, search);
        else if (entry->fts_info == FTS_DNR && entry->fts_errno != ENOENT)
            result = strings_add(&search->unreadable, entry->fts_path);
    result = result == 0 && errno ? last_error() : result;
    fts_close(walk);
    VEC_SORT(&search->found, by_path);
    return result;
}

void history_search_free(struct history_search *search)
{
    VEC_EACH (found, &search->found)
        free(found->dir);
    VEC_FREE(&search->found);
    strings_free(&search->holders);
    strings_free(&search->unreadable);
}
