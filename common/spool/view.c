#include "spool/view.h"

#include "spool/owners.h"
#include "sys/file.h"
#include "sys/path.h"

#define SYMLINKS_MAX 40

void sight_free(struct sight *sight)
{
    cleanup_free(&sight->path);
    cleanup_free(&sight->real);
    *sight = (struct sight){0};
}

/* For a path within `from`. */
static int move_path(char **path, const char *from, const char *to)
{
    char *moved = str_format("%s%s", to, *path + strlen(from));
    if (!moved)
        return -ENOMEM;
    free(TAKE(*path, moved));
    return 0;
}

/* A save that is under way is its owner's alone, as a staged one is. */
static bool is_seen(const struct spool_entry *entry)
{
    return !(entry->flags & SPOOLED_OPEN) || (entry->flags & SPOOLED_NAMED) ||
           (!(entry->flags & SPOOLED_PLACEHOLDER) && owner_is_named() &&
            str_equal(entry->owner, owner_self()));
}

static bool touches_from_above(const struct spool_entry *entry, const char *path)
{
    return path_within(entry->path, path) || (entry->to && path_within(entry->to, path));
}

/* Takes one step back in time. Returns whether the entry says what is there. */
static int look_behind(const struct spool *spool, const struct spool_entry *entry,
                       struct sight *sight)
{
    if (!touches_from_above(entry, sight->real) || !is_seen(entry))
        return false;
    sight->touched = true;
    if (spool_entry_has_landed(entry))
        return false;
    bool moved = entry->to && path_within(entry->to, sight->real);
    if (!moved || sight->kind == SIGHT_REAL) {
        sight->id = entry->id;
        sight->flags = entry->flags;
    }
    sight->kind = moved ? SIGHT_MOVED : entry->file ? SIGHT_SPOOLED : SIGHT_GONE;
    if (moved)
        return move_path(&sight->real, entry->to, entry->path);
    AUTO_FREE char *file = entry->file
                               ? spool_file_path(spool, entry)
                               : str_format("%s/gone/%s", spool->path, path_base(entry->path));
    TRY(file ? move_path(&sight->real, entry->path, file) : -ENOMEM);
    return true;
}

static int locate(const struct spool *spool, const char *path, bool open_too, struct sight *sight)
{
    *sight = (struct sight){.path = strdup(path), .real = strdup(path)};
    if (!sight->path || !sight->real)
        return -ENOMEM;
    /* An open one is newer than any that has its turn. */
    for (unsigned open = 1 + open_too; open-- > 0;)
        for (size_t i = spool->queue->entries.count; i-- > 0;) {
            const struct spool_entry *entry = &spool->queue->entries.items[i];
            int found =
                (entry->flags & SPOOLED_OPEN) == open ? look_behind(spool, entry, sight) : 0;
            if (found)
                return MIN(found, 0);
        }
    return 0;
}

int view_locate(const struct spool *spool, const char *path, struct sight *sight)
{
    return locate(spool, path, true, sight);
}

int view_locate_queued(const struct spool *spool, const char *path, struct sight *sight)
{
    return locate(spool, path, false, sight);
}

/* The view's path of the open folder. The root is "". */
static int find_start(const struct spool *spool, int dir, char **path)
{
    if (dir != AT_FDCWD)
        TRY(path_of_fd(dir, path));
    else if (!(*path = getcwd(NULL, 0)))
        return last_error();
    VEC_EACH (entry, &spool->queue->entries)
        if (entry->to && path_within(entry->path, *path) && !spool_entry_has_landed(entry))
            TRY(move_path(path, entry->path, entry->to));
    if (str_equal(*path, "/"))
        **path = '\0';
    return 0;
}

struct walk {
    char *at;   /* the folder that it has come to */
    char *text; /* what it had to go when it last met a symlink */
    const char *rest;
    unsigned symlinks;
    bool diverted;
};

static void walk_free(struct walk *walk)
{
    free(walk->at);
    free(walk->text);
}

static int follow_symlink(struct walk *walk, const char *target)
{
    char *text = str_format("%s%s", target, walk->rest);
    if (!text)
        return -ENOMEM;
    free(TAKE(walk->text, text));
    walk->rest = text;
    if (*target == '/')
        *walk->at = '\0';
    return walk->symlinks++ < SYMLINKS_MAX ? 0 : -ELOOP;
}

static int take_name(const struct spool *spool, struct walk *walk, const char *name, size_t length,
                     bool follow)
{
    if (length <= 2 && strspn(name, ".") >= length) {
        if (length == 2 && *walk->at)
            *strrchr(walk->at, '/') = '\0';
        return 0;
    }
    AUTO_FREE char *next = str_format("%s/%.*s", walk->at, (int)length, name);
    AUTO_FREE char *target = NULL;
    AUTO_SIGHT struct sight sight = {0};
    TRY(next ? view_locate(spool, next, &sight) : -ENOMEM);
    walk->diverted |= sight.kind != SIGHT_REAL;
    /* The links in /proc lead to open files, not to the names that they show. */
    if ((follow || *walk->rest) && !str_starts(next, "/proc/") &&
        path_read_link(AT_FDCWD, sight.real, &target) == 0)
        return follow_symlink(walk, target);
    free(walk->at);
    walk->at = TAKE(next, NULL);
    return 0;
}

int view_find(const struct spool *spool, int dir, const char *path, bool follow,
              struct sight *sight)
{
    CLEANUP(walk_free) struct walk walk = {.rest = path};
    *sight = (struct sight){0};
    if (!*path)
        return -ENOENT;
    if (*path != '/')
        TRY(find_start(spool, dir, &walk.at));
    else if (!(walk.at = strdup("")))
        return -ENOMEM;
    while (*(walk.rest += strspn(walk.rest, "/"))) {
        const char *name = walk.rest;
        size_t length = strcspn(name, "/");
        walk.rest += length;
        TRY(take_name(spool, &walk, name, length, follow));
    }
    TRY(view_locate(spool, *walk.at ? walk.at : "/", sight));
    sight->diverted = walk.diverted;
    return 0;
}

bool view_touches(const struct spool *spool, const char *path)
{
    VEC_EACH (entry, &spool->queue->entries)
        if (paths_overlap(entry->path, path) || paths_overlap(spool_entry_target(entry), path))
            return true;
    return false;
}

static int hide_if_in(const char *folder, const char *path, strings *hidden)
{
    const char *name = path ? path_below(folder, path) : NULL;
    return name && !strchr(name, '/') && !strings_have(hidden, name) ? strings_add(hidden, name)
                                                                     : 0;
}

/* From the newest entry back, with the name that the folder had at each. */
static int find_touched_names(const struct spool *spool, const char *folder, strings *names)
{
    AUTO_FREE char *then = strdup(folder);
    if (!then)
        return -ENOMEM;
    for (size_t i = spool->queue->entries.count; i-- > 0;) {
        const struct spool_entry *entry = &spool->queue->entries.items[i];
        if (!is_seen(entry))
            continue;
        TRY(hide_if_in(entry->flags & SPOOLED_OPEN ? folder : then, entry->path, names));
        TRY(hide_if_in(then, entry->to, names));
        if (entry->to && path_within(entry->to, then))
            TRY(move_path(&then, entry->to, entry->path));
    }
    return 0;
}

int view_list(const struct spool *spool, const char *folder, struct listing_changes *changes)
{
    TRY(find_touched_names(spool, folder, &changes->hidden));
    strings_sort(&changes->hidden);
    VEC_EACH (name, &changes->hidden) {
        AUTO_FREE char *path = path_join(folder, *name);
        AUTO_SIGHT struct sight sight = {0};
        struct stamp stamp;
        TRY(path ? view_locate(spool, path, &sight) : -ENOMEM);
        TRY(stamp_at(AT_FDCWD, sight.real, &stamp));
        if (stamp.mode)
            TRY(VEC_PUSH(&changes->added, (struct listed_name){*name, stamp.inode, stamp.mode}));
    }
    return 0;
}

static int compare_name(const void *name, const void *item)
{
    return strcmp(name, *(char *const *)item);
}

bool listing_changes_hide(const struct listing_changes *changes, const char *name)
{
    return VEC_SEARCH(&changes->hidden, name, compare_name) != NULL;
}

void listing_changes_free(struct listing_changes *changes)
{
    strings_free(&changes->hidden);
    VEC_FREE(&changes->added);
}
