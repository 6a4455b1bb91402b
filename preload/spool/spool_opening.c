#include "preload/spool/spool_opening.h"

#include "preload/folder_cache.h"
#include "preload/guard.h"
#include "preload/sidecars.h"
#include "preload/spool/going_direct.h"
#include "preload/spool/own_saves.h"
#include "preload/spool/spool_lookups.h"
#include "preload/spool/spool_places.h"
#include "preload/spool/spool_waits.h"
#include "preload/spool/spooled_files.h"
#include "save/commit.h"
#include "save/copying_tools.h"
#include "save/data_sets.h"
#include "save/folder_rename.h"
#include "spool/owners.h"
#include "spool/queuing.h"
#include "spool/spool_notices.h"
#include "spool/spool_room.h"
#include "store/log/launcher.h"
#include "store/word_lists.h"
#include "sys/path.h"

#define GOES_DIRECT (-1)
#define MAY_GROW (-2) /* see growing_temp_files.h */

/* A name that starts with .tmp is Rust's, and may be renamed unseen: see spooled_temp_files.h. */
static bool is_plain_temp(const struct request *request, const char *name)
{
    return !str_starts(name, ".tmp") &&
           (text_mentions(name, "tmp temp") ||
            (!is_exclusive(request) && *name != '.' && !name_marks_as_unfinished(name)));
}

static bool may_become_text(const char *name)
{
    return text_mentions(name, ".json .txt .yaml .yml .csv .log latest");
}

/* model.pt.done, .complete: whoever sees one takes the checkpoint for whole. */
static bool says_done(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && word_among("done complete completed finished success ready ok latest", dot + 1,
                             strlen(dot + 1));
}

static bool starts_file(const struct request *request, const struct spooled_name *name)
{
    if (request->flags & (O_APPEND | O_DIRECT | O_NOATIME))
        return false;
    if (name->stamp.mode)
        return S_ISREG(name->stamp.mode) && (request->flags & O_TRUNC) && !is_exclusive(request) &&
               (name->stamp.mode & 0600) == 0600 &&
               (name->stamp.uid == geteuid() ||
                faccessat(AT_FDCWD, name->sight.real, W_OK, AT_EACCESS) == 0);
    if (!(request->flags & O_CREAT) || !(request->mode & S_IRUSR))
        return false;
    /* Only a real name excludes other hosts. A marker that is touched has no O_TRUNC. */
    return is_exclusive(request) ? name->place.name == NAME_TEMP || copying_program_is_tool()
                                 : (request->flags & O_TRUNC) || name->place.name <= NAME_COMPANION;
}

static int flags_for_temp(struct spool *spool, const struct request *request,
                          const struct spooled_name *name)
{
    const struct place *place = &name->place;
    const char *base = path_base(place->path);
    bool in_folder = place->folder == FOLDER_TEMP && place->name > NAME_TEMP;
    if (in_folder ? !place->has_store && launcher_has_other_ranks() /* they could not be told */
                  : !is_plain_temp(request, base))
        return GOES_DIRECT;
    bool wanted = in_folder ? place->has_store || place->name == NAME_CHECKPOINT
                  : may_become_text(base)
                      ? place->has_store && spool_waits_is_behind(spool, place, true)
                      : place->has_store || path_suggests_checkpoint(place->path) ||
                            text_mentions(base, ".pt .safetensors");
    if (wanted || name->sight.touched)
        return SPOOLED_TEMP | SPOOLED_NAMED;
    return in_folder || may_become_text(base) || disk_at(place->dir).local ? GOES_DIRECT : MAY_GROW;
}

static bool holds_known_format(const struct spooled_name *name)
{
    struct place real = {.path = name->sight.real};
    return name->stamp.mode && place_holds_known_format(&real);
}

/* The entry's flags, or GOES_DIRECT. */
static int flags_for(struct spool *spool, const struct request *request, struct spooled_name *name)
{
    struct place *place = &name->place;
    if (!place->allowed || place->name == NAME_IGNORED || !starts_file(request, name) ||
        file_table_stages(place->path) || spooled_name_is_being_written(name))
        return GOES_DIRECT;
    if (place->protection == IF_KNOWN_FORMAT && holds_known_format(name))
        place_take_for_checkpoint(place);
    if (place->protection == PROTECTED && !name->sight.touched &&
        (writer_log_is_impossible_in(place->dir) || data_set_includes(place, &name->stamp)))
        return GOES_DIRECT;
    if (place->protection == PROTECTED)
        return SPOOLED_RECORDED | (place->name == NAME_CHECKPOINT ? 0 : SPOOLED_MINOR);
    bool marker = place->has_store && !is_exclusive(request) && says_done(path_base(place->path));
    if ((place->name == NAME_TEMP && !marker) || place->folder == FOLDER_TEMP)
        return flags_for_temp(spool, request, name);
    bool sidecar = place->has_store && place_may_be_sidecar(place);
    if (!name->sight.touched && !((sidecar || marker) && spool_waits_is_behind(spool, place, true)))
        return GOES_DIRECT;
    bool of_set = sidecar && (sidecars_follow_a_save() || sidecars_is_due(place->path));
    return SPOOLED_NAMED | (of_set ? SPOOLED_RECORDED | SPOOLED_MINOR : 0);
}

/* As for a staged file, the log then shows a save that a kill cuts short. */
static int log_open(struct open_file *file, struct spool_entry *entry, struct writer_id *id)
{
    struct save *save = &file->save;
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    save->event.before = entry->before;
    writer_log_begin(&log, &save->event);
    save->event.flags &= ~EVENT_BACKGROUND; /* the real file is in no danger */
    writer_log_add(&log, &save->event, EVENT_OPEN);
    *id = log.id;
    entry->log = id->text;
    entry->event = save->event.number;
    entry->began = save->event.began;
    return log.error;
}

static int open_in_spool(struct spool *spool, const struct request *request,
                         struct spooled_name *name, unsigned flags)
{
    const struct place *place = &name->place;
    struct writer_id log;
    uint64_t expected = place->name == NAME_CHECKPOINT ? open_file_expected_size(name->stamp.size)
                                                       : name->stamp.size;
    spool_notices_pass_on(spool);
    TRY(spool_room_await_turn(spool, place->dir));
    int64_t room = spool_room_await(spool, expected);
    if (room < 0)
        going_direct_tell(place->path, (int)room);
    TRY(room);
    if (place->name == NAME_CHECKPOINT && (flags & SPOOLED_RECORDED))
        sidecars_before_save(place);
    if (place->name == NAME_CHECKPOINT && place->folder == FOLDER_TEMP)
        folder_note_staged_file(place);
    sidecars_forget(path_base(place->path));
    AUTO_OPEN_FILE struct open_file *file = open_file_new(OPEN_SPOOLED);
    if (!file)
        return -ENOMEM;
    struct spool_entry entry = queuing_entry(SPOOL_SAVE, place);
    entry.flags = flags;
    entry.before = name->stamp;
    entry.mode = request->mode & 07777;
    file->save.place = TAKE(name->place, (struct place){0});
    file->save.event = commit_event(&file->save.place, 0);
    file->room_assured = room - (int64_t)expected;
    bool logged = (flags & (SPOOLED_RECORDED | SPOOLED_NAMED)) == SPOOLED_RECORDED;
    int fd = logged ? log_open(file, &entry, &log) : 0;
    if (fd < 0 || (fd = spooled_file_create(spool, file, &entry, request->flags)) < 0) {
        open_file_withdraw_spooled(file);
        name->place = TAKE(file->save.place, (struct place){0});
        return fd;
    }
    if (name->stamp.mode)
        file_copy_labels(name->sight.real, fd);
    file->save.hasher = hasher_new();
    return follow_descriptor(file, fd);
}

/* The file has been made, and is now opened by its name to be filled. */
static int open_again(const struct request *request, const struct spooled_name *name)
{
    AUTO_OPEN_FILE struct open_file *own = spooled_file_find(name->sight.id);
    if (own && name->stamp.size && (request->flags & O_TRUNC) &&
        !(name->sight.flags & SPOOLED_NAMED)) {
        going_direct(own, -1); /* a second save begins, which the first must not overtake */
        return NOT_SPOOLED;
    }
    int fd = sys_result(libc.openat(AT_FDCWD, name->sight.real, request->flags & ~O_CREAT, 0));
    if (own && name->stamp.size)
        save_drop_running_hash(&own->save);
    return own ? follow_descriptor(own, fd) : fd;
}

/* Most files are ruled out by their names, or by what is known of their folders. */
static bool may_be_spooled(const struct request *request)
{
    enum name_class class = place_classify(request->path);
    return class == NAME_CHECKPOINT ||
           (class == NAME_TEMP && is_plain_temp(request, path_base(request->path))) ||
           (class != NAME_IGNORED && !folder_cache_is_storeless(request->dir, request->path));
}

static int open_directly(const struct request *request, const struct spooled_name *name,
                         bool follow)
{
    const struct place *place = &name->place;
    if (!(request->flags & O_TRUNC))
        spooled_file_make_real(name->sight.path);
    if (place->allowed && place->protection == PROTECTED && (request->flags & (O_TRUNC | O_EXCL)))
        spool_waits_for_directory(place->dir);
    if (place->protection >= IF_NEAR_A_SAVE && !(request->flags & O_TRUNC))
        spool_waits_for_other_hosts(place, false);
    if (name->sight.touched || name->sight.diverted)
        TRY(spool_waits_for_path(request->dir, request->path, follow));
    if (place->protection == PROTECTED && !(request->flags & O_TRUNC))
        own_saves_recognise(place->path);
    return NOT_SPOOLED;
}

static int open_to_grow(const struct request *request, struct place *place)
{
    int fd = open_watched(request, OPEN_TEMP, place);
    AUTO_OPEN_FILE struct open_file *file = file_table_get(fd);
    if (file)
        file->spooled.may_begin = true;
    return fd;
}

static int open_found(struct spool *spool, const struct request *request, bool follow)
{
    AUTO_SPOOLED_NAME struct spooled_name name = {0};
    int result =
        spooled_name_find(spool, request->dir, request->path, follow ? PLACE_FOLLOW : 0, &name);
    if (result < 0 || str_ends(request->path, "/")) {
        TRY(spool_waits_for_path(request->dir, request->path, follow));
        return NOT_SPOOLED;
    }
    if (!name.sight.diverted)
        folder_cache_note_storeless(request->dir, request->path, &name.place);
    if (name.sight.touched &&
        (name.stamp.mode ? is_exclusive(request) : !(request->flags & O_CREAT)))
        return name.stamp.mode ? -EEXIST : -ENOENT;
    if (spooled_name_is_open(&name))
        return open_again(request, &name);
    int flags = flags_for(spool, request, &name);
    if (flags == MAY_GROW && !name.sight.diverted)
        return open_to_grow(request, &name.place);
    int fd = flags < 0 ? -1 : open_in_spool(spool, request, &name, flags);
    return fd >= 0 ? fd : open_directly(request, &name, follow);
}

/* An open gives the lowest free number, which the spool's own descriptor had. */
static int move_to_lowest(int fd, int flags)
{
    AUTO_OPEN_FILE struct open_file *file = file_table_get(fd);
    int lowest = fcntl(fd, flags & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
    bool moves =
        lowest >= 0 && lowest < fd && (!file || file_table_attach(lowest, file, NULL) == 0);
    if (moves && file)
        file_table_forget(fd, file);
    if (lowest >= 0)
        libc.close(moves ? fd : lowest);
    return moves ? lowest : fd;
}

int spool_opening_open(const struct request *request)
{
    spool_lookup_end(); /* a signal handler may have come between it and its call */
    bool wanted = may_be_spooled(request);
    GUARD(guard);
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    if (!guard.entered ||
        (!wanted && spool_glance(settings()->spool, request->path) != SPOOL_MAY_NAME) ||
        !spool_waits_open(&spool))
        return NOT_SPOOLED;
    int fd = open_found(&spool, request, !(request->flags & O_NOFOLLOW) && !is_exclusive(request));
    spool_close(&spool);
    return fd < 0 ? fd : move_to_lowest(fd, request->flags);
}
