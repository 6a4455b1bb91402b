/* nftw() and fts, which read folders by ways that reach no wrapper. What they find is filtered, so
 * that they show what a listing would, and a folder is recovered before it is read. */
#include "preload/copy_handler.h"
#include "preload/file_table.h"
#include "preload/folder_cache.h"
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/lookup_handler.h"
#include "preload/spool/spool_lookups.h"
#include "preload/spool/spool_waits.h"
#include "sys/file.h"
#include "sys/path.h"

#include <fts.h>
#include <ftw.h>
#include <limits.h>

enum showing { AS_IT_IS, HIDDEN, RENAMED };

/* How to show a path, of which the walk has found the last `levels` names. `name` gets the last
 * one's replacement. */
static enum showing how_to_show(const char *path, int levels, char name[NAME_MAX + 1])
{
    if (!strstr(path, STORE_NAME))
        return AS_IT_IS;
    QUICK_GUARD(guard);
    AUTO_FREE char *rest = guard.entered ? strdup(path) : NULL;
    for (int level = 0; rest && level < levels; level++) {
        char *last = (char *)path_base(rest);
        if (name_is_ours(last)) {
            if (!level && file_table_name_of_staged(last, name, NAME_MAX + 1))
                return RENAMED;
            AUTO_FREE char *above = path_folder(rest);
            AUTO_CLOSE int folder = above ? file_open_at(AT_FDCWD, above, O_PATH, 0) : -1;
            if (!copy_handler_shows(folder, last))
                return HIDDEN;
        }
        *(last > rest ? last - 1 : last) = '\0';
    }
    return AS_IT_IS;
}

/* Whether this process is saving the path. If so, `status` becomes that of what it has written. */
static bool stat_staged(const char *path, int how, struct stat *status)
{
    int saved = errno;
    AUTO_FOUND char *staged =
        file_table_has_staged() ? lookup_handler_path(AT_FDCWD, path, how | LOOKUP_CHANGE) : NULL;
    bool found = staged && stat(staged, status) == 0;
    errno = saved;
    return found;
}

/* Returns the staged file to use in the root's stead, or NULL. */
static char *prepare_root(const char *root, int how)
{
    if (spool_is_set() && root)
        spool_lookup_make_real(AT_FDCWD, root);
    char *staged = lookup_handler_path(AT_FDCWD, root, how);
    spool_lookup_end();
    lookup_handler_folder(AT_FDCWD, root);
    return staged;
}

/* For a walk that changes the working directory, unseen, whenever it changes level. */
static void note_level(int level)
{
    static SHIM_THREAD_LOCAL int last;
    if (TAKE(last, level) != level || level <= 0)
        folder_cache_forget();
}

struct walk {
    __nftw_func_t visit;
    __ftw_func_t visit_simply; /* ftw() has this one */
    int flags, how;
    const char *staged_root; /* the path that the program gave, if we walk its staged file */
};

static SHIM_THREAD_LOCAL struct walk *current;

static int visit_entry(const char *path, const struct stat *status, int type, struct FTW *given)
{
    struct walk *walk = current;
    struct FTW where = *given;
    struct stat staged;
    char name[NAME_MAX + 1];
    const char *here = walk->flags & FTW_CHDIR ? path + where.base : path;
    if (walk->flags & FTW_CHDIR)
        note_level(where.level);
    enum showing showing = how_to_show(path, where.level, name);
    AUTO_FREE char *renamed =
        showing == RENAMED ? str_format("%.*s%s", where.base, path, name) : NULL;
    if (showing != AS_IT_IS && !renamed)
        return FTW_CONTINUE;
    if (type == FTW_D && where.level)
        lookup_handler_folder(AT_FDCWD, here);
    else if (type == FTW_F && stat_staged(here, walk->how, &staged))
        status = &staged;
    path = renamed ? renamed : path;
    if (walk->staged_root) {
        path = walk->staged_root;
        where.base = (int)(path_base(path) - path);
    }
    int result = walk->visit ? walk->visit(path, status, type, &where)
                             : walk->visit_simply(path, status, type == FTW_SLN ? FTW_NS : type);
    current = walk; /* it may have begun a walk of its own, and left that by longjmp() */
    return result;
}

static int walk_tree(const char *root, int descriptors, struct walk walk)
{
    walk.how = walk.flags & FTW_PHYS ? 0 : LOOKUP_FOLLOW;
    AUTO_FREE char *staged = prepare_root(root, walk.how);
    walk.staged_root = staged ? root : NULL;
    struct walk *outer = TAKE(current, &walk);
    int result = NEXT_SINCE(__typeof__(&nftw), "nftw64", "GLIBC_2.3.3")(
        staged ? staged : root, visit_entry, descriptors, walk.flags);
    current = outer;
    if (walk.flags & FTW_CHDIR)
        note_level(0);
    return result;
}

static FTS *open_tree(char *const roots[], int options, void *compare)
{
    for (char *const *root = roots; root && *root; root++)
        free(prepare_root(*root, options & (FTS_LOGICAL | FTS_COMFOLLOW) ? LOOKUP_FOLLOW : 0));
    return NEXT_AS(__typeof__(&open_tree), "fts64_open")(roots, options, compare);
}

/* A copy of the entry under another name, which lasts until this thread needs the next. */
static FTSENT *renamed_entry(const FTSENT *entry, const char *name)
{
    static SHIM_THREAD_LOCAL FTSENT *copy;
    size_t length = strlen(name), folder = entry->fts_pathlen - entry->fts_namelen;
    free(TAKE(copy, malloc(sizeof *copy + folder + 2 * (length + 1))));
    if (!copy)
        return NULL;
    *copy = *entry;
    char *own_name = (char *)copy + offsetof(FTSENT, fts_name);
    copy->fts_path = mempcpy(own_name, name, length + 1);
    memcpy(mempcpy(copy->fts_path, entry->fts_path, folder), name, length + 1);
    copy->fts_accpath = entry->fts_accpath == entry->fts_name ? own_name : copy->fts_path;
    copy->fts_namelen = length;
    copy->fts_pathlen = folder + length;
    return copy;
}

/* Returns the entry to show in this one's stead, or NULL. */
static FTSENT *shown_entry(FTS *tree, FTSENT *entry)
{
    char name[NAME_MAX + 1];
    struct stat status;
    if (!(tree->fts_options & FTS_NOCHDIR))
        note_level(entry->fts_level);
    enum showing showing = how_to_show(entry->fts_accpath, MIN(entry->fts_level, 1), name);
    if (showing == HIDDEN && entry->fts_info == FTS_D)
        fts_set(tree, entry, FTS_SKIP);
    if (showing != AS_IT_IS)
        return showing == RENAMED ? renamed_entry(entry, name) : NULL;
    if (entry->fts_info == FTS_D && entry->fts_level) {
        lookup_handler_folder(AT_FDCWD, entry->fts_accpath);
    } else if ((entry->fts_info == FTS_F || entry->fts_info == FTS_NS) &&
               stat_staged(entry->fts_accpath, LOOKUP_FOLLOW, &status)) {
        entry->fts_info = FTS_F;
        entry->fts_errno = 0;
        if (!(tree->fts_options & FTS_NOSTAT))
            *entry->fts_statp = status;
    }
    return entry;
}

static FTSENT *read_tree(FTS *tree)
{
    for (FTSENT *entry; (entry = NEXT_AS(__typeof__(&read_tree), "fts64_read")(tree));)
        if ((entry = shown_entry(tree, entry)))
            return entry;
    return NULL;
}

/* The list is the one that fts goes on with, so a staged file cannot be renamed in it. */
static FTSENT *list_children(FTS *tree, int options)
{
    FTSENT *first = NEXT_AS(__typeof__(&list_children), "fts64_children")(tree, options);
    if (!first || first != tree->fts_child)
        return first;
    for (FTSENT **link = &tree->fts_child; *link;) {
        char name[NAME_MAX + 1];
        AUTO_FREE char *path = name_is_ours((*link)->fts_name)
                                   ? path_join(tree->fts_cur->fts_accpath, (*link)->fts_name)
                                   : NULL;
        if (path && how_to_show(path, 1, name) != AS_IT_IS)
            free(TAKE(*link, (*link)->fts_link));
        else
            link = &(*link)->fts_link;
    }
    if (!tree->fts_child)
        errno = 0; /* which tells an empty folder from a failure */
    return tree->fts_child;
}

// clang-format off
#define NFTW(name) ALIAS(int, name, (const char *root, __nftw_func_t visit, int descriptors, int flags), walk_tree(root, descriptors, (struct walk){visit, .flags = flags}))
#define FTW(name) ALIAS(int, name, (const char *root, __ftw_func_t visit, int descriptors), walk_tree(root, descriptors, (struct walk){.visit_simply = visit}))
#define FTS_OPEN(name) ALIAS(FTS *, name, (char *const roots[], int options, void *compare), open_tree(roots, options, compare))
#define FTS_READ(name) ALIAS(FTSENT *, name, (FTS *tree), read_tree(tree))
#define FTS_CHILDREN(name) ALIAS(FTSENT *, name, (FTS *tree, int options), list_children(tree, options))

NFTW(nftw); NFTW(nftw64); FTW(ftw); FTW(ftw64);
FTS_OPEN(fts_open); FTS_OPEN(fts64_open); FTS_READ(fts_read); FTS_READ(fts64_read);
FTS_CHILDREN(fts_children); FTS_CHILDREN(fts64_children);
// clang-format on
