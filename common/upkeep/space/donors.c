#include "upkeep/space/donors.h"

#include "store/names.h"
#include "store/space/discard.h"
#include "store/space/history_index.h"
#include "store/store.h"
#include "sys/containers/arena.h"
#include "sys/containers/map.h"
#include "sys/path.h"

/* Runs lie side by side as runs/A, runs/A/checkpoints or runs/A/version_0/checkpoints. */
#define LEVELS_LOOKED_BESIDE 3
#define SIBLINGS_MAX 1000

struct search {
    struct donors *donors;
    struct map seen;
    struct arena texts;
};

static void search_free(struct search *search)
{
    map_free(&search->seen);
    arena_free(&search->texts);
}

/* 1 the first time that it is asked about `path` for this `purpose`. */
static int is_new(struct search *search, char purpose, const char *path)
{
    AUTO_FREE char *key = str_format("%c%s", purpose, path);
    if (key && map_get(&search->seen, key))
        return 0;
    const char *kept = key ? arena_text(&search->texts, key) : NULL;
    return kept && map_put(&search->seen, kept, search) == 0 ? 1 : -ENOMEM;
}

static bool is_real_folder(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    return real && str_equal(real, path) && !strstr(path, "/" STORE_NAME);
}

/* Returns whether the folder has anything of ours. */
static int visit(struct search *search, const char *dir)
{
    AUTO_FREE char *trash = path_join(dir, REMOVED_NAME);
    bool has_store = store_exists(dir), has_trash = trash && file_exists_at(AT_FDCWD, trash);
    if ((!has_store && !has_trash) || !is_real_folder(dir))
        return false;
    int fresh = is_new(search, 'v', dir);
    TRY(fresh);
    if (fresh && has_store)
        TRY(strings_add(&search->donors->dirs, dir));
    if (fresh && has_trash)
        TRY(removed_runs_list(dir, &search->donors->removed));
    return true;
}

/* Tries `path` with each other name in place of the one that begins at `name`. */
static int look_beside(struct search *search, const char *path, const char *name)
{
    AUTO_STRINGS strings siblings = {0};
    const char *tail = strchrnul(name, '/');
    AUTO_FREE char *parent = strndup(path, name - path);
    AUTO_FREE char *pattern = parent ? str_format("%s*%s", parent, tail) : NULL;
    int fresh = pattern ? is_new(search, 'b', pattern) : -ENOMEM;
    if (fresh <= 0 || dir_list_at(AT_FDCWD, parent, &siblings) < 0 || siblings.count > SIBLINGS_MAX)
        return MIN(fresh, 0);
    VEC_EACH (sibling, &siblings) {
        AUTO_FREE char *other = str_format("%s%s%s", parent, *sibling, tail);
        TRY(other ? visit(search, other) : -ENOMEM);
    }
    return 0;
}

static int look_around(struct search *search, const char *dir, const char *top)
{
    AUTO_FREE char *above = strdup(dir);
    if (!above)
        return -ENOMEM;
    TRY(visit(search, dir));
    for (int level = 0; path_below(top, above) && *path_base(above); level++) {
        size_t length = path_base(above) - above;
        if (level < LEVELS_LOOKED_BESIDE)
            TRY(look_beside(search, dir, dir + length));
        above[MAX(length - 1, 1)] = '\0';
        TRY(visit(search, above));
    }
    return 0;
}

/* A folder on its path may have been renamed, or removed with its store. */
static int follow_stale(struct search *search, const char *near, const char *dir)
{
    AUTO_FREE char *above = strdup(dir);
    const char *missing = NULL;
    if (!above)
        return -ENOMEM;
    while (strlen(above) > 1 && !file_exists_at(AT_FDCWD, above)) {
        if (errno != ENOENT && errno != ENOTDIR)
            return 0;
        missing = dir + (path_base(above) - above);
        above[MAX(missing - dir - 1, 1)] = '\0';
    }
    size_t known = search->donors->dirs.count;
    if (missing)
        TRY(look_beside(search, dir, missing));
    for (size_t i = known; i < search->donors->dirs.count; i++)
        history_index_add(search->donors->dirs.items[i]);
    AUTO_CLOSE int folder = missing ? -1 : dir_open_at(AT_FDCWD, dir);
    if (folder >= 0)
        discard_finish(folder);
    int has_ours = missing ? visit(search, above) : false;
    TRY(has_ours);
    if (has_ours)
        history_index_add(above);
    history_index_drop(near, dir);
    return 0;
}

static int by_time_of_removal(const void *left, const void *right)
{
    const struct removed_run *a = left, *b = right;
    return ORDER(a->since, b->since);
}

int donors_find(const char *dir, struct donors *donors)
{
    CLEANUP(search_free) struct search search = {.donors = donors};
    AUTO_STRINGS strings indexed = {0};
    AUTO_STRINGS strings stale = {0};
    AUTO_FREE char *top = filesystem_top(dir);
    TRY(history_index_list(dir, &indexed));
    VEC_EACH (other, &indexed) {
        int found = visit(&search, *other);
        TRY(found ? found : strings_add(&stale, *other));
    }
    VEC_EACH (other, &stale)
        TRY(follow_stale(&search, dir, *other));
    TRY(top ? look_around(&search, dir, top) : 0);
    VEC_SORT(&donors->removed, by_time_of_removal);
    return 0;
}

void donors_free(struct donors *donors)
{
    strings_free(&donors->dirs);
    removed_runs_free(&donors->removed);
}
