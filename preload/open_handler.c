#include "preload/open_handler.h"

#include "preload/close_handler.h"
#include "preload/folder_cache.h"
#include "preload/guard.h"
#include "preload/new_places.h"
#include "preload/opening.h"
#include "preload/other_files.h"
#include "preload/sidecars.h"
#include "preload/spool/spool_opening.h"
#include "preload/spool/spool_waits.h"
#include "preload/temp_files.h"
#include "save/commit.h"
#include "save/completeness.h"
#include "save/folder_rename.h"
#include "save/in_place.h"
#include "save/room/room_requests.h"
#include "store/learned.h"
#include "sys/path.h"

#include <limits.h>
#include <sys/syscall.h>

/* A look at the file has found nothing, so its name decides. */
#define BY_NAME (ONLY_MARK - 1)

int open_handler_open_piece(const char *path)
{
    GUARD(guard);
    AUTO_PLACE struct place place = {0};
    struct request request = {AT_FDCWD, path, O_RDWR | O_CLOEXEC, .continues = true};
    if (!guard.entered)
        return NOT_OURS;
    TRY(place_find(AT_FDCWD, path, 0, &place));
    return open_protected(&request, &place);
}

static enum open_file_state state_by_name(const struct request *request, enum name_class class)
{
    bool text = class == NAME_SIDECAR || class == NAME_COMPANION;
    return text && starts_afresh(request) ? OPEN_SIDECAR : OPEN_IDLE;
}

/* Such a file says itself how much room it needs. */
static bool will_be_presized(const struct request *request, const struct place *place)
{
    return temp_file_is_renamed_unseen(path_base(place->path)) && (request->flags & O_EXCL);
}

static enum open_file_state state_by_place(const struct request *request, const struct place *place)
{
    if (place->protection == PROTECTED)
        return OPEN_SAVING;
    if (will_be_presized(request, place) || (place->name == NAME_TEMP && place->has_store))
        return OPEN_TEMP;
    return place->protection == IF_KNOWN_FORMAT ? OPEN_WATCHED
                                                : state_by_name(request, place->name);
}

static bool rewrites_sidecar_of_set(const struct request *request, const char *path)
{
    return (request->flags & (O_TRUNC | O_APPEND)) == O_TRUNC && sidecars_is_due(path);
}

static int find_place(const struct request *request, struct place *place)
{
    int flags = !(request->flags & O_NOFOLLOW) && !is_exclusive(request) ? PLACE_FOLLOW : 0;
    TRY(place_find(request->dir, request->path, flags, place));
    return new_place_has_moved(place, false) ? place_find(request->dir, request->path, flags, place)
                                             : 0;
}

/* Why the file's place is looked for. */
struct occasion {
    enum name_class class;
    bool needed; /* by its name */
    bool due;    /* it is a sidecar, and due */
    bool look;   /* it may be a checkpoint or a pointer for all that its name says */
};

static bool is_sidecar_to_stage(const struct request *request, const struct place *place,
                                struct occasion occasion)
{
    if (!place_may_be_sidecar(place) || !place->has_store)
        return false;
    return occasion.due || rewrites_sidecar_of_set(request, place->path) ||
           file_table_stages(place->path) ||
           (occasion.look && (request->flags & O_TRUNC) &&
            sidecars_is_old_pointer(place, occasion.needed ? place->path : request->path));
}

static int open_placed(const struct request *request, struct occasion occasion)
{
    AUTO_PLACE struct place place = {0};
    int result = find_place(request, &place);
    if (occasion.class == NAME_CHECKPOINT && error_is_trouble(result))
        return refuse_open(request->path, result, "");
    place_warn_unseen(request->path, result);
    if (result < 0)
        return NOT_OURS;
    if (occasion.look || occasion.class == NAME_CHECKPOINT)
        other_files_opening(&place, starts_afresh(request));
    folder_cache_note_storeless(request->dir, request->path, &place);
    if (!place.allowed)
        return place.carried ? NOT_OURS : ONLY_MARK;
    if (place.protection == IF_KNOWN_FORMAT && place_holds_known_format(&place))
        place_take_for_checkpoint(&place);
    if (is_sidecar_to_stage(request, &place, occasion))
        place.protection = PROTECTED;
    if (place.folder == FOLDER_TEMP && place.name == NAME_CHECKPOINT)
        folder_note_staged_file(&place);
    if (!occasion.needed && place.protection != PROTECTED)
        return BY_NAME;
    enum open_file_state state = state_by_place(request, &place);
    if (state == OPEN_SAVING)
        return writer_log_is_impossible_in(place.dir) ? NOT_OURS : open_protected(request, &place);
    if (state == OPEN_TEMP && !will_be_presized(request, &place))
        room_expect(place.dir, open_file_expected_size(0));
    return open_watched(request, state, &place);
}

/* Whether it takes system calls to know what the file is. */
static bool needs_place(const struct request *request, enum name_class class)
{
    enum folder_class folder;
    if (class == NAME_CHECKPOINT ||
        (class == NAME_TEMP && temp_file_is_renamed_unseen(path_base(request->path))) ||
        (class == NAME_SIDECAR && file_table_has_staged()))
        return true;
    if (class == NAME_SIDECAR && (request->dir == AT_FDCWD || *request->path == '/') &&
        !learned_steps_were_met() && !path_step_folder(request->path, false, &folder))
        return false;
    return !folder_cache_is_storeless(request->dir, request->path);
}

/* Nothing below may wait for another process, or be interrupted: a FIFO's open does both. */
static bool is_special(const struct request *request)
{
    struct statx status;
    return !(request->flags & O_EXCL) &&
           statx(request->dir, request->path, 0, STATX_TYPE, &status) == 0 &&
           !S_ISREG(status.stx_mode);
}

int open_handler_decide(int dir, const char *path, int flags, mode_t mode, uint32_t *pattern)
{
    if ((flags & (O_PATH | O_DIRECTORY)) ||
        (*path == '/' && (str_starts(path, "/dev/") || str_starts(path, "/proc/"))))
        return NOT_OURS;
    struct request request = {dir, path, flags, .mode = mode};
    int spooled = spool_is_set() ? spool_opening_open(&request) : NOT_SPOOLED;
    if (spooled != NOT_SPOOLED)
        return spooled;
    enum name_class class = place_classify(path);
    /* What is appended to is a log. Another ignored name is at most named, once it is closed. */
    if (class == NAME_IGNORED && (flags & (O_TRUNC | O_APPEND)) != O_TRUNC)
        return NOT_OURS;
    *pattern = flags & O_APPEND ? 0 : name_pattern(path_base(path));
    if (class == NAME_IGNORED)
        return ONLY_MARK;
    struct occasion occasion = {
        class, .due = class == NAME_SIDECAR && rewrites_sidecar_of_set(&request, path),
        .look =
            *pattern && class != NAME_CHECKPOINT && other_files_look_before(*pattern, dir, path)};
    occasion.needed = occasion.due || needs_place(&request, class);
    if (occasion.needed || occasion.look) {
        GUARD(guard);
        int fd =
            guard.entered && !is_special(&request) ? open_placed(&request, occasion) : NOT_OURS;
        if (fd != BY_NAME)
            return fd;
    }
    if (state_by_name(&request, class) == OPEN_IDLE)
        return ONLY_MARK;
    return open_handler_follow_plain(open_plainly(&request), path);
}

int open_handler_follow_plain(int fd, const char *sidecar)
{
    QUICK_GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file =
        fd < 0 || !guard.entered ? NULL : open_file_new(sidecar ? OPEN_SIDECAR : OPEN_IDLE);
    if (file && sidecar)
        file->given = strdup(sidecar);
    return file ? follow_descriptor(file, fd) : fd;
}

int open_handler_duplicated(int from, int copy)
{
    if (copy < 0 || (!file_table_state(from) && !file_table_state(copy)) || guard_in_vfork_child())
        return copy;
    file_table_swap_pattern(copy, 0);
    if (file_table_state(from) <= OPEN_MARKED && file_table_mark(copy, file_table_state(from)))
        return copy;
    GUARD(guard);
    if (!guard.entered)
        return copy;
    close_handler_was_unseen(copy);
    AUTO_OPEN_FILE struct open_file *file = file_table_get(from);
    if (file)
        file_table_attach(copy, file, NULL);
    if (file && copy <= STDERR_FILENO) /* stdio is behind these */
        save_drop_running_hash(&file->save);
    return copy;
}

/* This runs in every process that writes to a log, where the first malloc or printf would cost
 * several page faults. */
static bool stdout_has_checkpoint_name(void)
{
    char path[PATH_MAX];
    long length = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/fd/1", path, sizeof path - 1);
    path[MAX(length, 0)] = '\0';
    return name_classify(path_base(path)) >= NAME_WEAK;
}

void open_handler_follow_stdout(void)
{
    const int fd = STDOUT_FILENO;
    struct stat status;
    AUTO_FREE char *path = NULL;
    GUARD(guard);
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || !stdout_has_checkpoint_name() ||
        path_of_fd(fd, &path) < 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return;
    AUTO_OPEN_FILE struct open_file *file = open_file_new(OPEN_SAVING);
    if (!file || place_find(AT_FDCWD, path, 0, &file->save.place) < 0 ||
        file->save.place.protection != PROTECTED)
        return;
    file->save.event = commit_event(&file->save.place, EVENT_IN_PLACE);
    /* What another program has begun to write is no earlier version. */
    struct save *save = &file->save;
    save->changes.appends = fcntl(fd, F_GETFL) & O_APPEND;
    if (status.st_size && (save->changes.appends || completeness_is_good_file(save->place.path)))
        in_place_will_write_unseen(save);
    else
        in_place_has_begun(save, save->changes.appends ? EVENT_APPENDED : EVENT_REWRITING);
    follow_descriptor(file, fd);
}
