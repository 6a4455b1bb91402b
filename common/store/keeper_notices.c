#include "store/keeper_notices.h"

#include "store/log/launcher.h"
#include "store/stamp.h"
#include "sys/clock.h"
#include "sys/notice.h"

#define NOTICES_MAX (64 * KIB)

uint64_t keeper_notices_end(const struct store *store)
{
    struct stamp stamp;
    stamp_at(store->root, FILE_NOTICES, &stamp);
    return stamp.size;
}

/* `type` is "notice", or "shown" once the rank that the subject's notice was for has shown it. */
static void append(const struct store *store, const char *type, const char *subject,
                   const char *rank, const char *text)
{
    AUTO_BUF struct buf record = {0};
    record_begin(&record, type);
    record_put_number(&record, "time", clock_wall());
    record_put_text(&record, "subject", subject);
    record_put_text(&record, "rank", rank);
    record_put_text(&record, "text", text);
    record_end(&record);
    int restart = keeper_notices_end(store) > NOTICES_MAX ? O_TRUNC : 0;
    AUTO_CLOSE int fd =
        store_open_file(store, store->root, FILE_NOTICES, O_CREAT | O_APPEND | restart);
    if (fd >= 0 && !record.error)
        file_write_all(fd, record.data, record.length);
}

static struct record_reader load(const struct store *store, uint64_t *offset, struct buf *text)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(store->root, FILE_NOTICES, &status);
    if (fd >= 0 && (uint64_t)status.st_size < *offset)
        *offset = 0;
    if (fd >= 0)
        file_load_fd(fd, *offset, 2 * NOTICES_MAX, text);
    return (struct record_reader){.text = text->data, .length = text->length};
}

/* Whether the subject has a record of `type` after `since`. */
static bool has_record(const struct store *store, const char *type, const char *subject,
                       int64_t since)
{
    AUTO_BUF struct buf text = {0};
    struct record_reader reader = load(store, &(uint64_t){0}, &text);
    bool found = false;
    for (struct record record; record_next(&reader, &record);)
        found |= str_equal(record.type, type) && record_number(&record, "time") >= since &&
                 record_text(&record, "subject") &&
                 str_equal(record_text(&record, "subject"), subject);
    return found;
}

void keeper_notices_post(const struct store *store, const char *text)
{
    append(store, "notice", NULL, NULL, text);
}

void keeper_notices_post_once(const struct store *store, const char *subject, int64_t since,
                              const char *rank, const char *text)
{
    if (!has_record(store, "notice", subject, since))
        append(store, "notice", subject, rank, text);
}

void keeper_notices_read(const struct store *store, uint64_t *offset,
                         void (*show)(const char *text, int64_t time, void *context), void *context)
{
    AUTO_BUF struct buf text = {0};
    struct record_reader reader = load(store, offset, &text);
    for (struct record record; record_next(&reader, &record);)
        if (record_text(&record, "text"))
            show(record_text(&record, "text"), record_number(&record, "time"), context);
    *offset += reader.offset;
}

/* A process with no rank, such as the `ckptsafe run` around a launcher, speaks for any. */
static void pass_on(const struct store *store, const struct record *record)
{
    const char *text = record_text(record, "text"), *rank = record_text(record, "rank"),
               *subject = record_text(record, "subject");
    if (!text || (launcher_rank() && !str_equal(launcher_rank(), rank ? rank : "0")) ||
        (subject && has_record(store, "shown", subject, record_number(record, "time"))))
        return;
    notice(NOTICE_WARNING, "%s", text);
    if (subject)
        append(store, "shown", subject, NULL, NULL);
}

void keeper_notices_pass_on(const struct store *store, uint64_t *offset)
{
    AUTO_BUF struct buf text = {0};
    struct record_reader reader = load(store, offset, &text);
    for (struct record record; record_next(&reader, &record);)
        pass_on(store, &record);
    *offset += reader.offset;
}

void keeper_notices_pass_on_unshown(const struct store *store, int64_t since)
{
    AUTO_BUF struct buf text = {0};
    struct record_reader reader = load(store, &(uint64_t){0}, &text);
    for (struct record record; record_next(&reader, &record);)
        if (record_text(&record, "subject") && record_number(&record, "time") >= since)
            pass_on(store, &record);
}
