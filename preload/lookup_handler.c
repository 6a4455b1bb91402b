#include "preload/lookup_handler.h"

#include "frameworks/frameworks.h"
#include "preload/bad_reads.h"
#include "preload/copy_handler.h"
#include "preload/file_table.h"
#include "preload/folder_cache.h"
#include "preload/guard.h"
#include "preload/lost_folders.h"
#include "preload/spool/spool_lookups.h"
#include "preload/spool/spool_waits.h"
#include "preload/subcommands.h"
#include "preload/torn_reads.h"
#include "save/completeness.h"
#include "save/copying_tools.h"
#include "save/failed_saves.h"
#include "save/rejection.h"
#include "store/fresh_names.h"
#include "store/read_holds.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/path.h"

#define ASK_FOR_STORE_EVERY (100 * MILLISECOND)

bool lookup_handler_finds_cut_file(const struct place *place)
{
    return place->has_store && place->protection == PROTECTED &&
           file_exists_at(AT_FDCWD, place->path) && !completeness_is_good_file(place->path);
}

/* The path may be one that a crash has deleted, so this tries its nearest existing folders. */
static void recover_above(int dir, const char *path)
{
    AUTO_FREE char *folder = strdup(path);
    for (int depth = 0; folder && depth < 3 && strchr(folder, '/'); depth++) {
        AUTO_PLACE struct place place = {0};
        *strrchr(folder, '/') = '\0';
        if (place_find(dir, folder, 0, &place) != -ENOENT) {
            subcommands_recover(&place);
            if (spool_waits_for_other_hosts(&place, false))
                fresh_names_before_read(&place, false);
            lost_folder_warn(&place);
            return;
        }
    }
}

/* A program that resumes a download asks for the file's size, and appends to the piece. So it is
 * shown the piece and not the good file, unless the piece's writer failed, or this is a reader. */
static char *piece_instead(const struct place *place, const char *given)
{
    struct stamp stamp;
    bool own = rejection_was_last(place->path);
    if (!place->has_store || place->protection != PROTECTED || copying_has_read(given) ||
        (!own && writer_log_exists_in(place->dir)) ||
        (copying_program_is_tool() && !copying_program_is_downloader()))
        return NULL;
    AUTO_FREE char *piece = failed_save_find_piece(place, &stamp);
    AUTO_FREE char *marker = piece ? str_format("%s" PIECE_MARKER_ENDING, piece) : NULL;
    bool shown = marker && (copying_program_is_downloader() ||
                            file_exists_at(AT_FDCWD, own ? place->path : marker));
    return shown ? TAKE(piece, NULL) : NULL;
}

/* NFS may not show a store that another host has just made. A data set's many folders, which have
 * none, must not cost a question each. */
static bool may_ask_for_store(const struct place *place)
{
    static int64_t asked_at;
    int64_t last = __atomic_load_n(&asked_at, __ATOMIC_RELAXED);
    if (place->protection != PROTECTED || (last && clock_steady() - last < ASK_FOR_STORE_EVERY))
        return false;
    __atomic_store_n(&asked_at, clock_steady(), __ATOMIC_RELAXED);
    return true;
}

static int find_place_and_store(int dir, const char *path, struct place *place)
{
    TRY(place_find(dir, path, PLACE_FOLLOW, place));
    if (place->has_store || !may_ask_for_store(place) || !fresh_names_before_read(place, false))
        return 0;
    place_free(place);
    return place_find(dir, path, PLACE_FOLLOW, place);
}

static char *look_up_place(int dir, const char *path, int how)
{
    AUTO_PLACE struct place place = {0};
    int result = find_place_and_store(dir, path, &place);
    if (result == -ENOENT && place_classify(path) >= NAME_COMPANION)
        recover_above(dir, path);
    if (result < 0 ||
        ((how & LOOKUP_SIZE) && (copying_program_is_shell() || copying_program_is_downloader()) &&
         lookup_handler_finds_cut_file(&place)))
        return NULL;
    subcommands_recover(&place);
    spool_waits_for_other_hosts(&place, false);
    /* Only now, since it may be another host that has put the files back. */
    bool on_nfs = place.has_store && fresh_names_before_read(&place, how & LOOKUP_READ);
    char *piece = how & LOOKUP_SIZE ? piece_instead(&place, path) : NULL;
    if (piece)
        return piece;
    if (place.has_store)
        folder_cache_note_store(dir, path, on_nfs);
    else
        folder_cache_note_storeless(dir, path, &place);
    if (!place.has_store || !(how & LOOKUP_READ) || place.protection != PROTECTED)
        return NULL;
    writer_log_note_read(place.path);
    torn_reads_warn(&place);
    bad_reads_warn(&place);
    if (on_nfs)
        read_hold_take(&place);
    return NULL;
}

static char *staged_instead(int dir, const char *path, int how)
{
    AUTO_FREE char *real = NULL;
    if (path_resolve(dir, path, how & LOOKUP_FOLLOW, &real) < 0)
        return NULL;
    AUTO_OPEN_FILE struct open_file *file = file_table_get_staged(real);
    return file && open_file_still_staged(file) ? strdup(file->save.staged) : NULL;
}

/* Programs read very many small texts, so a folder of them costs one question a second: is there a
 * store in it, or above it if it is a step folder? */
static bool is_sidecar_near_store(int dir, const char *path, const char *name, int how)
{
    if ((dir != AT_FDCWD && *path != '/') ||
        !(how & LOOKUP_READ ? name_may_be_member(name) : name_may_be_sidecar(name)))
        return false;
    for (const char *end = name, *start; !folder_cache_holds_store(path, end - path); end = start) {
        if (end == path)
            return false;
        for (start = end - 1; start > path && start[-1] != '/';)
            start--;
        size_t length = end - 1 - start;
        if (stored_folder_classify(start, length) < FOLDER_NUMBER &&
            !framework_nesting_in(start, length))
            return false;
    }
    return true;
}

/* With a spool, another host may have a newer file for any place that has a store. */
static bool may_wait_elsewhere(enum store_presence known, const char *path)
{
    return spool_is_set() && (known >= PRESENCE_STORE || place_classify(path) >= NAME_COMPANION);
}

static inline char *look_up(int dir, const char *path, int how)
{
    const char *name = path_base(path);
    if (how & LOOKUP_READ)
        copying_note_read(path);
    if (copy_handler_in_cp && (how & LOOKUP_SIZE))
        copy_handler_looked_at(dir, path);
    bool closely = !(how & LOOKUP_CHANGE) && (settings()->include || name_may_start_resume(name));
    if (closely) {
        enum store_presence known = folder_cache_recall(dir, path, name - path);
        closely = known == PRESENCE_UNKNOWN || may_wait_elsewhere(known, path) ||
                  (known >= PRESENCE_STORE && ((how & LOOKUP_READ) || rejection_was_last(NULL)));
    } else if (!(how & LOOKUP_CHANGE) && is_sidecar_near_store(dir, path, name, how)) {
        enum store_presence known = folder_cache_recall(dir, path, name - path);
        closely = known == PRESENCE_UNKNOWN || may_wait_elsewhere(known, path) ||
                  (known == PRESENCE_STORE_ON_NFS && (how & LOOKUP_READ));
    }
    bool staging = file_table_has_staged() && place_may_matter(path);
    if (!closely && !staging)
        return NULL;
    GUARD(guard);
    AUTO_FREE char *piece = guard.entered && closely ? look_up_place(dir, path, how) : NULL;
    char *staged = guard.entered && staging ? staged_instead(dir, path, how) : NULL;
    return staged ? staged : TAKE(piece, NULL);
}

char *lookup_handler_path(int dir, const char *path, int how)
{
    if (!guard_may_enter() || !path)
        return NULL;
    char *found = look_up(dir, path, how);
    return found || !spool_is_set() ? found : spool_lookup(dir, path, how & LOOKUP_FOLLOW);
}

void lookup_handler_let_go(char *const *found)
{
    if (!*found)
        return;
    int saved = errno;
    spool_lookup_end();
    free(*found);
    errno = saved;
}

static const struct framework *nesting_of(const char *path)
{
    EACH_FRAMEWORK (row)
        if (row->nest && strstr(path, row->nest))
            return row;
    return NULL;
}

/* Most folders have no store and are no step folder, which one system call shows. */
static bool may_belong_to_store(int dir, const char *path)
{
    enum folder_class class;
    if (settings()->store || path_step_folder(path, true, &class) || nesting_of(path))
        return true;
    AUTO_FREE char *store = path_join(path, STORE_NAME);
    return store && file_exists_at(dir, store);
}

void lookup_handler_folder(int dir, const char *path)
{
    if (!guard_may_enter() || !path || place_is_of_the_system(path))
        return;
    GUARD(guard);
    if (!guard.entered)
        return;
    if (!may_belong_to_store(dir, path)) {
        spool_waits_for_storeless(dir, path);
        return;
    }
    /* As if at a checkpoint in it, which in a framework's nest belongs to the parent. */
    const struct framework *row = nesting_of(path);
    AUTO_FREE char *inside = str_format("%s/%s0", path, row ? row->nested : "checkpoint-");
    for (int flags = 0; inside && flags <= PLACE_FOLDER; flags += PLACE_FOLDER) {
        AUTO_PLACE struct place place = {0};
        if (place_find(dir, inside, flags, &place) == 0 && place.has_store) {
            subcommands_recover(&place);
            spool_waits_to_list(dir, path);
            return;
        }
    }
}

bool lookup_handler_is_deleted_file(int folder, const char *name)
{
    if (!nfs_name_is_of_deleted_file(name))
        return false;
    GUARD(guard);
    AUTO_PLACE struct place place = {0};
    return guard.entered && place_find(folder, name, 0, &place) == 0 && place.has_store;
}

bool lookup_handler_just_rejected(int dir, const char *path)
{
    if (errno != ENOENT || !path || !rejection_was_last(NULL))
        return false;
    GUARD(guard);
    AUTO_FREE char *real = NULL;
    return guard.entered && path_resolve(dir, path, true, &real) == 0 && rejection_was_last(real);
}
