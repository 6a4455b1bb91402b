#include "preload/lookup_handler.h"

#include "frameworks/frameworks.h"
#include "preload/file_table.h"
#include "preload/guard.h"
#include "preload/subcommands.h"
#include "save/copying_tools.h"
#include "save/failed_saves.h"
#include "save/rejection.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/path.h"

/* One word each, so that threads need no lock: a folder's hash, the second in which it was looked
 * at, and whether it has a store. */
static uint64_t seen[256];
static pthread_mutex_t recovering = PTHREAD_MUTEX_INITIALIZER;

enum { SEEN_STORELESS = 1, SEEN_WITH_STORE = 2, SEEN_MASK = 3 };

static uint64_t key_of(const char *folder, size_t length)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (hash64(folder, length) ^ (uint64_t)now.tv_sec << 16) & ~(uint64_t)SEEN_MASK;
}

static uint64_t *cell_of(uint64_t key)
{
    return &seen[(key >> 2) % COUNT_OF(seen)];
}

static int recall(int dir, const char *path, size_t length)
{
    if (dir != AT_FDCWD && *path != '/')
        return 0;
    uint64_t key = key_of(path, length), value = __atomic_load_n(cell_of(key), __ATOMIC_RELAXED);
    return (value & ~(uint64_t)SEEN_MASK) == key ? (int)(value & SEEN_MASK) : 0;
}

static void remember(int dir, const char *path, size_t length, bool has_store)
{
    uint64_t key = key_of(path, length);
    if (dir == AT_FDCWD || *path == '/')
        __atomic_store_n(cell_of(key), key | (has_store ? SEEN_WITH_STORE : SEEN_STORELESS),
                         __ATOMIC_RELAXED);
}

void look_remember(int dir, const char *path, const struct place *place)
{
    /* Not if a symlink has led elsewhere, if only this name is kept out, or if the folder's whole
     * path makes checkpoints of names that a relative one does not. */
    if (place->path && !place->has_store && !settings()->exclude &&
        (!place->dir || *path == '/' || !path_suggests_checkpoint(place->dir)) &&
        str_equal(path_base(path), path_base(place->path)))
        remember(dir, path, path_base(path) - path, false);
}

bool look_known_storeless(int dir, const char *path)
{
    /* A glob may match the whole path and not the one that the program gave. */
    return !settings()->include && recall(dir, path, path_base(path) - path) == SEEN_STORELESS;
}

void look_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        __atomic_store_n(&seen[i], 0, __ATOMIC_RELAXED);
}

void look_after_fork(void)
{
    recovering = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    look_forget();
}

void look_recover(const struct place *place)
{
    static uint64_t last_dir;
    static int64_t rest_until;
    if (!place->allowed || !place->has_store || writer_log_exists_in(place->dir))
        return;
    pthread_mutex_lock(&recovering);
    uint64_t dir = hash64(place->dir, strlen(place->dir)) ^ getpid();
    int64_t start = clock_steady();
    /* A program that polls beside writers on other hosts spends a tenth of its time here at most.
     */
    if ((dir != last_dir || start > rest_until) && helper_recover(place->dir)) {
        last_dir = dir;
        rest_until = start + 10 * (clock_steady() - start);
    }
    pthread_mutex_unlock(&recovering);
}

bool look_finds_cut_file(const struct place *place)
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
            look_recover(&place);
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

static char *look_closely(int dir, const char *path, int how)
{
    AUTO_PLACE struct place place = {0};
    int result = place_find(dir, path, PLACE_FOLLOW, &place);
    if (result == -ENOENT && place_classify(path) >= NAME_COMPANION)
        recover_above(dir, path);
    if (result < 0 ||
        ((how & LOOK_SIZE) && (copying_program_is_shell() || copying_program_is_downloader()) &&
         look_finds_cut_file(&place)))
        return NULL;
    look_recover(&place);
    char *piece = how & LOOK_SIZE ? piece_instead(&place, path) : NULL;
    if (piece)
        return piece;
    if (place.has_store)
        remember(dir, path, path_base(path) - path, true);
    else
        look_remember(dir, path, &place);
    if (place.has_store && (how & LOOK_READ) && place.protection == PROTECTED)
        writer_log_note_read(place.path);
    return NULL;
}

static char *staged_instead(int dir, const char *path, int how)
{
    AUTO_FREE char *real = NULL;
    if (path_resolve(dir, path, how & LOOK_FOLLOW, &real) < 0)
        return NULL;
    AUTO_HANDLE struct handle *handle = handle_staging(real);
    return handle && handle_still_staged(handle) ? strdup(handle->save.staged) : NULL;
}

static bool is_of_the_system(const char *path)
{
    return strstr(path, "-packages") || str_starts(path, "/proc/") || str_starts(path, "/dev/") ||
           str_starts(path, "/sys/");
}

/* `folder` is empty or ends with a slash. */
static bool holds_store(const char *folder, size_t length)
{
    uint64_t key = ~key_of(folder, length) & ~(uint64_t)SEEN_MASK; /* apart from remember()'s */
    uint64_t value = __atomic_load_n(cell_of(key), __ATOMIC_RELAXED);
    if ((value & ~(uint64_t)SEEN_MASK) != key) {
        GUARD(guard);
        if (!guard.entered)
            return false;
        AUTO_FREE char *store = str_format("%.*s" STORE_NAME, (int)length, folder);
        bool found = store && !is_of_the_system(store) &&
                     (settings()->store || file_exists_at(AT_FDCWD, store));
        value = key | (found ? SEEN_WITH_STORE : SEEN_STORELESS);
        __atomic_store_n(cell_of(key), value, __ATOMIC_RELAXED);
    }
    return (value & SEEN_MASK) == SEEN_WITH_STORE;
}

/* Programs read very many small texts, so a folder of them costs one question a second: is there a
 * store in it, or above it if it is a step folder? */
static bool is_sidecar_near_store(int dir, const char *path, const char *name)
{
    if ((dir != AT_FDCWD && *path != '/') || !name_may_be_sidecar(name))
        return false;
    for (const char *end = name, *start; !holds_store(path, end - path); end = start) {
        if (end == path)
            return false;
        for (start = end - 1; start > path && start[-1] != '/';)
            start--;
        size_t length = end - 1 - start;
        if (folder_classify(start, length) < FOLDER_NUMBER && !framework_nesting_in(start, length))
            return false;
    }
    return true;
}

char *look_at(int dir, const char *path, int how)
{
    if (!shim_active() || !path)
        return NULL;
    const char *name = path_base(path);
    if (how & LOOK_READ)
        copying_note_read(path);
    bool closely = !(how & LOOK_CHANGE) && (settings()->include || name_may_start_resume(name));
    if (closely) {
        int known = recall(dir, path, name - path);
        closely =
            !known || (known == SEEN_WITH_STORE && ((how & LOOK_READ) || rejection_was_last(NULL)));
    } else if (!(how & LOOK_CHANGE) && is_sidecar_near_store(dir, path, name)) {
        closely = !recall(dir, path, name - path);
    }
    bool staging = table_has_staged() && place_may_matter(path);
    if (!closely && !staging)
        return NULL;
    GUARD(guard);
    AUTO_FREE char *piece = guard.entered && closely ? look_closely(dir, path, how) : NULL;
    char *staged = guard.entered && staging ? staged_instead(dir, path, how) : NULL;
    return staged ? staged : TAKE(piece, NULL);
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

void look_at_folder(int dir, const char *path)
{
    if (!shim_active() || !path || is_of_the_system(path))
        return;
    GUARD(guard);
    if (!guard.entered || !may_belong_to_store(dir, path))
        return;
    /* As if at a checkpoint in it, which in a framework's nest belongs to the parent. */
    const struct framework *row = nesting_of(path);
    AUTO_FREE char *inside = str_format("%s/%s0", path, row ? row->nested : "checkpoint-");
    for (int flags = 0; inside && flags <= PLACE_FOLDER; flags += PLACE_FOLDER) {
        AUTO_PLACE struct place place = {0};
        if (place_find(dir, inside, flags, &place) == 0 && place.has_store) {
            look_recover(&place);
            return;
        }
    }
}

bool look_just_rejected(int dir, const char *path)
{
    if (errno != ENOENT || !path || !rejection_was_last(NULL))
        return false;
    GUARD(guard);
    AUTO_FREE char *real = NULL;
    return guard.entered && path_resolve(dir, path, true, &real) == 0 && rejection_was_last(real);
}
