#include "preload/spool/spool_names.h"

#include "preload/file_table.h"
#include "preload/spool/name_turns.h"
#include "preload/spool/spool_waits.h"
#include "spool/queuing.h"
#include "store/log/launcher.h"
#include "store/store.h"
#include "sys/file.h"

static int queue_removal(struct name_turn *change, enum spool_kind kind)
{
    const struct spooled_name *name = &change->name;
    struct spool_entry entry = queuing_entry(kind, &name->place);
    return name_turn_take(change, &entry, NULL, name->place.has_store);
}

static int unlink_name(struct name_turn *change, struct at at)
{
    struct spooled_name *name = &change->name;
    TRY(name_turn_find(change, at, 0, name));
    bool was_open = name_turn_unname_open_file(change, name);
    if (was_open)
        TRY(name_turn_find(change, at, 0, name));
    if (!name->stamp.mode && !name_turn_is_awaited(name) &&
        spool_waits_for_other_hosts(&name->place, false))
        return NOT_OURS;
    if (!name->stamp.mode && (was_open || name->sight.touched))
        return was_open ? 0 : -ENOENT;
    if (!name->stamp.mode || !name_turn_is_needed(change, name))
        return name->sight.diverted ? MUST_WAIT : NOT_OURS;
    if (S_ISDIR(name->stamp.mode))
        return -EISDIR;
    if (!name_turn_may_remove(name) || spooled_name_is_being_written(name))
        return MUST_WAIT;
    return queue_removal(change, SPOOL_DELETE);
}

int spool_names_unlink(struct at name)
{
    NAME_TURN(change);
    return name_turn_may_matter(name)
               ? name_turn_conclude(unlink_name(&change, name), &change, name)
               : NOT_OURS;
}

static int remove_folder(struct name_turn *change, struct at at)
{
    struct spooled_name *name = &change->name;
    TRY(name_turn_find(change, at, PLACE_FOLDER, name));
    if (!name_turn_is_awaited(name))
        return NOT_OURS;
    if (!S_ISDIR(name->stamp.mode))
        return name->stamp.mode ? -ENOTDIR : -ENOENT;
    int empty = name_turn_folder_is_empty(&change->spool, name->sight.path);
    if (!empty)
        return -ENOTEMPTY;
    /* Other ranks would announce their next saves in a store that is about to go. */
    if (empty < 0 || !name_turn_may_remove(name) ||
        (store_exists(name->sight.path) && launcher_has_other_ranks()))
        return MUST_WAIT;
    return queue_removal(change, SPOOL_RMDIR);
}

int spool_names_rmdir(struct at name)
{
    NAME_TURN(change);
    return name.path && spool_glance(settings()->spool, name.path) != SPOOL_EMPTY
               ? name_turn_conclude(remove_folder(&change, name), &change, name)
               : NOT_OURS;
}

/* A folder is always real, since programs hold it open and rename in it by ways of their own. */
int spool_names_mkdir(struct at name)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_SIGHT struct sight sight = {0};
    if (!name.path || spool_glance(settings()->spool, name.path) != SPOOL_MAY_NAME ||
        spool_open_locked(settings()->spool, false, &spool) < 0 ||
        view_find(&spool, name.dir, name.path, false, &sight) < 0 ||
        !(sight.touched || sight.diverted))
        return NOT_OURS;
    if (file_exists_at(AT_FDCWD, sight.real))
        return -EEXIST;
    spool_unlock(&spool);
    TRY(spool_waits_for_path(name.dir, name.path, false));
    return NOT_OURS;
}

static int make_symlink(struct name_turn *change, const char *target, struct at at)
{
    struct spooled_name *name = &change->name;
    TRY(name_turn_find(change, at, 0, name));
    if (name->stamp.mode || file_table_stages(name->sight.path))
        return name_turn_is_awaited(name) ? -EEXIST : NOT_OURS;
    /* It may be made under a passing name, and then be renamed. */
    if (!name_turn_is_awaited(name) &&
        !(name->place.allowed && name->place.has_store &&
          spool_waits_is_behind(&change->spool, &name->place, false)))
        return NOT_OURS;
    if (!name->place.allowed || !*target)
        return MUST_WAIT;
    struct spool_entry entry = queuing_entry(SPOOL_SYMLINK, &name->place);
    return name_turn_take(change, &entry, target, name->place.has_store);
}

int spool_names_symlink(const char *target, struct at name)
{
    NAME_TURN(change);
    return target && name_turn_may_matter(name)
               ? name_turn_conclude(make_symlink(&change, target, name), &change, name)
               : NOT_OURS;
}

int spool_names_link(struct at from, struct at to)
{
    NAME_TURN(change);
    if (!from.path || !to.path || spool_glance(settings()->spool, "") == SPOOL_EMPTY)
        return NOT_OURS;
    if (*from.path && name_turn_find(&change, from, 0, &change.name) == 0)
        name_turn_send_direct(&change.name);
    TRY(spool_waits_for_path(from.dir, from.path, true));
    TRY(spool_waits_for_path(to.dir, to.path, false));
    return NOT_OURS;
}
