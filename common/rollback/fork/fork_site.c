/* With CKPTSAFE_STORE the store lies elsewhere, and takes a rename of its own, which comes first.
 * Until the second is durable, the store holds an empty file of the hidden folder's name. That
 * tells it from the history of some earlier directory, which must stay. */
#include "rollback/fork/fork_site.h"

#include "store/log/writer_id.h"
#include "store/names.h"
#include "store/place.h"
#include "store/problem.h"
#include "store/settings.h"
#include "store/space/discard.h"
#include "store/space/history_index.h"
#include "store/staged_names.h"
#include "sys/path.h"

#include <stdio.h>

#define STAGED_ENDING ".fork"

static void remove_staged(const struct fork_site *site, const char *staged)
{
    AUTO_FREE char *own = store_path_for(staged), *named = store_path_for(site->path);
    AUTO_FREE char *mark = named ? path_join(named, path_base(staged)) : NULL;
    if (!own || !mark)
        return;
    if (settings()->store && file_exists_at(AT_FDCWD, mark)) {
        AUTO_CLOSE int stores = file_open_at(AT_FDCWD, settings()->store, O_RDONLY, 0);
        if (discard_tree(stores, path_base(named)) < 0)
            return;
    }
    tree_remove_at(AT_FDCWD, own);
    tree_remove_at(site->parent, path_base(staged));
}

static void remove_dead_forks(const struct fork_site *site, const char *folder)
{
    AUTO_STRINGS strings names = {0};
    dir_list_prefixed_at(site->parent, ".", STAGED_PREFIX, &names);
    VEC_EACH (name, &names) {
        AUTO_FREE char *staged = path_join(folder, *name);
        if (staged && str_ends(*name, STAGED_ENDING) &&
            !staged_name_is_anothers(site->parent, *name))
            remove_staged(site, staged);
    }
}

/* As realpath(), where the last few names may be missing. */
static int resolve_target(const char *given, char **path)
{
    AUTO_FREE char *plain = path_trimmed(given);
    AUTO_FREE char *folder = plain ? path_folder(plain) : NULL;
    AUTO_FREE char *above = NULL;
    if (!folder)
        return -ENOMEM;
    if ((*path = realpath(plain, NULL)))
        return 0;
    if (errno != ENOENT || !path_is_plain(path_base(plain)))
        return last_error();
    TRY(resolve_target(folder, &above));
    return (*path = path_join(above, path_base(plain))) ? 0 : -ENOMEM;
}

/* A rollback of the original would move it, or a resume take it for a checkpoint. */
static bool is_among_checkpoints(const struct history *original, const char *path)
{
    const char *inside = path_below(original->store.dir_path, path);
    AUTO_FREE char *top = inside ? strndup(inside, strcspn(inside, "/")) : NULL;
    return top && (history_track(original, top) ||
                   (!original->numbering && place_step_folder(original->store.dir_path, top)));
}

static int check_is_apart(const char *path, const struct history *original, const char *given,
                          struct buf *why)
{
    if (!strstr(path, "/" STORE_NAME) && !path_below(original->store.path, path) &&
        !is_among_checkpoints(original, path))
        return 0;
    problem_say(why, "'%s' would be taken for a part of the original", given);
    return problem_hint(why, "fork to a folder beside '%s'", original->store.dir_path);
}

static int check_is_free(const struct fork_site *site, const char *given, struct buf *why)
{
    AUTO_STRINGS strings names = {0};
    struct stat own, above;
    int listed = dir_list_at(AT_FDCWD, site->path, &names);
    if (listed == -ENOTDIR || listed == -ELOOP || names.count) {
        problem_say(why, "'%s' exists, and is %s", given, names.count ? "not empty" : "no folder");
        return problem_hint(why, "name a new or an empty folder");
    }
    if (listed < 0 && listed != -ENOENT)
        return problem_with(why, listed, "cannot use '%s'", given);
    if (store_exists(site->path)) {
        problem_say(why, "'%s' already has a history in '%s'", given, settings()->store);
        return problem_hint(why,
                            "name another folder, or make this one and `ckptsafe forget` that");
    }
    AUTO_FREE char *here = realpath(".", NULL);
    bool mounted = stat(site->path, &own) == 0 && fstat(site->parent, &above) == 0 &&
                   own.st_dev != above.st_dev;
    if (!mounted && !(here && str_equal(here, site->path)))
        return 0;
    problem_say(why, "'%s' is %s, which a fork cannot replace in one step", given,
                mounted ? "a mount point" : "the working directory");
    return problem_hint(why, "name a new folder in it");
}

/* It is as open as the empty folder that it will replace, or else no more than the original. */
static int make_staged(struct fork_site *site, const struct history *original, const char *folder)
{
    struct access access;
    AUTO_CLOSE int empty = dir_open_at(site->parent, path_base(site->path));
    AUTO_FREE char *name = str_format(STAGED_PREFIX "%s" STAGED_ENDING, writer_id_new().text);
    AUTO_FREE char *staged = name ? path_join(folder, name) : NULL;
    TRY(staged ? access_of(empty >= 0 ? empty : original->store.dir, &access) : -ENOMEM);
    TRY(sys_result(mkdirat(site->parent, name, access.mode | 0700)));
    site->staged = TAKE(staged, NULL);
    AUTO_CLOSE int made = empty >= 0 ? dir_open_at(site->parent, name) : -1;
    if (made >= 0)
        access_apply(made, &access);
    return 0;
}

int fork_site_open(struct fork_site *site, const struct history *original, const char *given,
                   struct buf *why)
{
    int result = resolve_target(given, &site->path);
    AUTO_FREE char *folder = result == 0 ? path_folder(site->path) : NULL;
    if (!folder)
        return problem_with(why, result < 0 ? result : -ENOMEM, "cannot make '%s'", given);
    TRY(check_is_apart(site->path, original, given, why));
    dir_make_all(folder);
    if ((result = site->parent = dir_open_at(AT_FDCWD, folder)) >= 0) {
        remove_dead_forks(site, folder);
        TRY(check_is_free(site, given, why));
        result = make_staged(site, original, folder);
    }
    return result < 0 ? problem_with(why, result, "cannot make '%s'", given) : 0;
}

static int sync_tree(int parent, const char *name)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int fd = file_open_at(parent, name, O_RDONLY | O_NOFOLLOW, 0);
    if (fd == -ELOOP) /* a symlink is durable with its folder */
        return 0;
    TRY(fd);
    int listed = dir_list_at(fd, ".", &names);
    TRY(listed == -ENOTDIR ? 0 : listed);
    VEC_EACH (child, &names)
        TRY(sync_tree(fd, *child));
    return file_sync(fd);
}

static int publish_store(const struct fork_site *site, const char *named)
{
    AUTO_FREE char *own = store_path_for(site->staged);
    AUTO_FREE char *mark = own ? path_join(own, path_base(site->staged)) : NULL;
    AUTO_CLOSE int fd = mark ? file_open_at(AT_FDCWD, mark, O_WRONLY | O_CREAT, 0600) : -ENOMEM;
    TRY(fd);
    TRY(sync_tree(AT_FDCWD, own));
    TRY(file_sync(site->parent));
    TRY(sys_result(rename(own, named)));
    return dir_sync_at(AT_FDCWD, settings()->store);
}

int fork_site_publish(struct fork_site *site)
{
    const char *hidden = path_base(site->staged);
    AUTO_FREE char *named = store_path_for(site->path);
    AUTO_FREE char *mark = named ? path_join(named, hidden) : NULL;
    TRY(mark ? sync_tree(site->parent, hidden) : -ENOMEM);
    if (settings()->store)
        TRY(publish_store(site, named));
    TRY(sys_result(renameat(site->parent, hidden, site->parent, path_base(site->path))));
    free(TAKE(site->staged, NULL));
    TRY(file_sync(site->parent));
    if (settings()->store)
        unlink(mark);
    history_index_add(site->path);
    return 0;
}

void fork_site_close(struct fork_site *site)
{
    if (site->staged)
        remove_staged(site, site->staged);
    cleanup_close(&site->parent);
    free(site->staged);
    free(site->path);
}
