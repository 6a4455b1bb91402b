#include "save/rejection.h"

#include "save/failed_saves.h"
#include "sys/disk.h"
#include "sys/notice.h"

#define NPY_HEADER_MAX 4096

static __thread struct {
    uint64_t path;
    int error;
} last __attribute__((tls_model("initial-exec")));
static char *held_report, *offer;

static char *swap_held(char *report)
{
    return __atomic_exchange_n(&held_report, report, __ATOMIC_ACQ_REL);
}

void reject_report_held(void)
{
    AUTO_FREE char *report = swap_held(NULL);
    if (report)
        notice(NOTICE_LOSS, "%s", report);
}

void reject_offer_last(void)
{
    AUTO_FREE char *path = __atomic_exchange_n(&offer, NULL, __ATOMIC_ACQ_REL);
    AUTO_CLOSE int fd = path ? file_open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, 0600) : -1;
}

bool reject_was_last(const char *path)
{
    return path ? last.path == hash64(path, strlen(path)) : last.path != 0;
}

bool reject_take_back(const char *path)
{
    if (!reject_was_last(path) || last.error)
        return false;
    last.path = 0;
    journal_count_failures(-1);
    free(swap_held(NULL));
    free(__atomic_exchange_n(&offer, NULL, __ATOMIC_ACQ_REL));
    return true;
}

void reject(struct journal *journal, struct event *event, const struct place *place,
            const char *file, const char *reason, int error)
{
    struct stamp before, failed;
    stamp_at(AT_FDCWD, place->path, &before);
    stamp_at(AT_FDCWD, file, &failed);
    if (str_equal(file, place->path)) /* a new file that had its name from the start */
        before = (struct stamp){0};
    bool kept = !journal->error && !error_is_no_room(error) &&
                aside_keep(&journal->store, AT_FDCWD, file, place->relative, &before, false) == 0;
    if (!kept)
        unlink(file);
    if (event->flags & EVENT_HASHED) {
        AUTO_CLOSE int loose = dir_open_at(journal->store.root, FOLDER_LOOSE);
        unlinkat(
            loose,
            store_loose_name(event->hash, event_tag(journal->id.text, event->number).text).text, 0);
    }
    journal_log(journal, event, EVENT_FAILED);

    AUTO_BUF struct buf report = {0};
    buf_printf(&report, "the save of '%s' failed: %s%s%s. %s", place->path, reason,
               error ? ": " : "", error ? strerror(-error) : "",
               event->flags & EVENT_SPOILED ? "History has the earlier file"
               : before.mode                ? "The earlier file is unchanged"
                                            : "No file has that name");
    if (kept)
        buf_printf(&report, "; what was written is in '%s/" FOLDER_ASIDE "/%s'",
                   journal->store.path, aside_name(place->relative, &before).text);
    char *marker = kept && before.mode && !error
                       ? str_format("%s/" FOLDER_ASIDE "/%s" ASIDE_OFFERED, journal->store.path,
                                    aside_name(place->relative, &before).text)
                       : NULL;
    if (marker)
        unlink(marker);
    free(__atomic_exchange_n(&offer, marker, __ATOMIC_ACQ_REL));
    reject_report_held();
    last.path = hash64(place->path, strlen(place->path));
    last.error = error;
    if (report.error)
        notice(NOTICE_LOSS, "the save of '%s' failed", place->path);
    else if (!error && failed.size && failed.size <= NPY_HEADER_MAX && failed.size % 64 == 0 &&
             str_ends(place->path, ".npy"))
        free(swap_held(TAKE(report.data, NULL)));
    else
        notice(NOTICE_LOSS, "%s", report.data);
}
