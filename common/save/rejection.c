#include "save/rejection.h"

#include "save/failed_saves.h"
#include "store/log/event_contents.h"
#include "sys/disk.h"
#include "sys/notice.h"

#define NPY_HEADER_MAX 4096

static __thread struct {
    uint64_t path;
    int error;
} last __attribute__((tls_model("initial-exec")));
static char *deferred_report, *piece_marker;

static char *swap_text(char **shared, char *text)
{
    return __atomic_exchange_n(shared, text, __ATOMIC_ACQ_REL);
}

void rejection_report_deferred(void)
{
    AUTO_FREE char *report = swap_text(&deferred_report, NULL);
    if (report)
        notice(NOTICE_LOSS, "%s", report);
}

void rejection_offer_piece(void)
{
    AUTO_FREE char *path = swap_text(&piece_marker, NULL);
    AUTO_CLOSE int fd = path ? file_open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, 0600) : -1;
}

bool rejection_was_last(const char *path)
{
    return path ? last.path == hash64(path, strlen(path)) : last.path != 0;
}

bool rejection_take_back(const char *path)
{
    if (!rejection_was_last(path) || last.error)
        return false;
    last.path = 0;
    writer_log_count_failures(-1);
    free(swap_text(&deferred_report, NULL));
    free(swap_text(&piece_marker, NULL));
    return true;
}

void rejection_of_save(struct writer_log *log, struct event *event, const struct place *place,
                       const char *file, const char *reason, int error)
{
    struct stamp before, failed;
    stamp_at(AT_FDCWD, place->path, &before);
    stamp_at(AT_FDCWD, file, &failed);
    if (str_equal(file, place->path)) /* a new file that had its name from the start */
        before = (struct stamp){0};
    bool kept = !log->error && !error_is_no_room(error) &&
                failed_save_keep(&log->store, AT_FDCWD, file, place->relative, &before, false) == 0;
    if (!kept)
        unlink(file);
    if (event->flags & EVENT_HASHED)
        event_contents_drop(log, event);
    writer_log_add(log, event, EVENT_FAILED);

    AUTO_BUF struct buf report = {0};
    buf_printf(&report, "the save of '%s' failed: %s%s%s. %s", place->path, reason,
               error ? ": " : "", error ? strerror(-error) : "",
               event->flags & EVENT_SPOILED ? "History has the earlier file"
               : before.mode                ? "The earlier file is unchanged"
                                            : "No file has that name");
    if (kept)
        buf_printf(&report, "; what was written is in '%s/" FOLDER_ASIDE "/%s'", log->store.path,
                   failed_save_name(place->relative, &before).text);
    char *marker = kept && before.mode && !error
                       ? str_format("%s/" FOLDER_ASIDE "/%s" PIECE_MARKER_ENDING, log->store.path,
                                    failed_save_name(place->relative, &before).text)
                       : NULL;
    if (marker)
        unlink(marker);
    free(swap_text(&piece_marker, marker));
    rejection_report_deferred();
    last.path = hash64(place->path, strlen(place->path));
    last.error = error;
    if (report.error)
        notice(NOTICE_LOSS, "the save of '%s' failed", place->path);
    else if (!error && failed.size && failed.size <= NPY_HEADER_MAX && failed.size % 64 == 0 &&
             str_ends(place->path, ".npy"))
        free(swap_text(&deferred_report, TAKE(report.data, NULL)));
    else
        notice(NOTICE_LOSS, "%s", report.data);
}
