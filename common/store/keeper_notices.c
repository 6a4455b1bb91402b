#include "store/keeper_notices.h"

#include "store/log/launcher.h"
#include "store/stamp.h"
#include "sys/clock.h"
#include "sys/containers/arena.h"
#include "sys/notice.h"
#include "sys/process.h"

#include <stdio.h>

#define FOLDER_NOTICES "host-notices"
#define NOTICES_MAX (64 * KIB)
/* Each boot and each container is another host, so their files would pile up. */
#define KEPT_FOR (SECOND * 3600 * 24 * 7)

struct posted {
    bool
        shown; /* no notice: it says that the rank that the subject's notice was for has shown it */
    int64_t time;
    size_t order;
    const char *subject, *rank, *text;
};

struct postings {
    VEC(struct posted) all;
    struct arena arena;
};

static void postings_free(struct postings *postings)
{
    VEC_FREE(&postings->all);
    arena_free(&postings->arena);
}

#define AUTO_POSTINGS CLEANUP(postings_free)

static int open_own_file(const struct store *store)
{
    char name[24];
    struct stamp stamp;
    struct host here = host_self();
    AUTO_CLOSE int folder = store_folder(store, FOLDER_NOTICES);
    TRY(folder);
    snprintf(name, sizeof name, "%08x%08x", here.boot, here.space);
    stamp_at(folder, name, &stamp);
    if (!stamp.size)
        store_remove_old_files(folder, KEPT_FOR);
    return store_open_file(store, folder, name,
                           O_CREAT | O_APPEND | (stamp.size > NOTICES_MAX ? O_TRUNC : 0));
}

static void append(const struct store *store, struct posted posted)
{
    AUTO_BUF struct buf record = {0};
    record_begin(&record, posted.shown ? "shown" : "notice");
    record_put_number(&record, "time", clock_wall());
    record_put_text(&record, "subject", posted.subject);
    record_put_text(&record, "rank", posted.rank);
    record_put_text(&record, "text", posted.text);
    record_end(&record);
    AUTO_CLOSE int fd = open_own_file(store);
    if (fd >= 0 && !record.error)
        file_write_all(fd, record.data, record.length);
}

static uint64_t *offset_in(notices_cursor *cursor, const char *path)
{
    uint64_t file = hash64(path, strlen(path));
    VEC_EACH (known, cursor)
        if (known->file == file)
            return &known->offset;
    return VEC_PUSH(cursor, (struct notices_offset){file, 0}) < 0 ? NULL
                                                                  : &VEC_LAST(cursor)->offset;
}

static const char *kept_text(struct postings *postings, const struct record *record,
                             const char *key)
{
    return record_text(record, key) ? arena_text(&postings->arena, record_text(record, key)) : NULL;
}

/* With no `postings`, it only moves the cursor. */
static void load_file(const struct store *store, const char *path, notices_cursor *cursor,
                      struct postings *postings)
{
    struct stat status;
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int fd = file_open_regular(store->root, path, &status);
    uint64_t *offset = fd < 0 ? NULL : offset_in(cursor, path);
    if (!offset)
        return;
    if (!postings || (uint64_t)status.st_size < *offset)
        *offset = postings ? 0 : status.st_size;
    if (!postings || (uint64_t)status.st_size == *offset)
        return;
    file_load_fd(fd, *offset, 2 * NOTICES_MAX, &text);
    struct record_reader reader = {.text = text.data, .length = text.length};
    for (struct record record; record_next(&reader, &record);)
        (void)VEC_PUSH(&postings->all,
                       (struct posted){str_equal(record.type, "shown"),
                                       record_number(&record, "time"), postings->all.count,
                                       kept_text(postings, &record, "subject"),
                                       kept_text(postings, &record, "rank"),
                                       kept_text(postings, &record, "text")});
    *offset += reader.offset;
}

static int by_time(const void *left, const void *right)
{
    const struct posted *a = left, *b = right;
    return a->time == b->time ? ORDER(a->order, b->order) : ORDER(a->time, b->time);
}

static void load_from(const struct store *store, notices_cursor *cursor, struct postings *postings)
{
    AUTO_STRINGS strings hosts = {0};
    load_file(store, FILE_NOTICES, cursor, postings); /* which earlier releases all append to */
    store_list(store, FOLDER_NOTICES, &hosts);
    VEC_EACH (host, &hosts) {
        AUTO_FREE char *path = str_format(FOLDER_NOTICES "/%s", *host);
        if (path)
            load_file(store, path, cursor, postings);
    }
    if (postings)
        VEC_SORT(&postings->all, by_time);
}

static struct postings load_all(const struct store *store)
{
    AUTO_VEC notices_cursor cursor = {0};
    struct postings postings = {0};
    load_from(store, &cursor, &postings);
    return postings;
}

static bool has_subject(const struct store *store, bool shown, const char *subject, int64_t since)
{
    AUTO_POSTINGS struct postings postings = load_all(store);
    VEC_EACH (posted, &postings.all)
        if (posted->shown == shown && posted->time >= since && posted->subject &&
            str_equal(posted->subject, subject))
            return true;
    return false;
}

void keeper_notices_post(const struct store *store, const char *text)
{
    append(store, (struct posted){.text = text});
}

void keeper_notices_post_once(const struct store *store, const char *subject, int64_t since,
                              const char *rank, const char *text)
{
    if (!has_subject(store, false, subject, since))
        append(store, (struct posted){.subject = subject, .rank = rank, .text = text});
}

bool keeper_notices_have(const struct store *store, const char *text, int64_t since)
{
    AUTO_POSTINGS struct postings postings = load_all(store);
    VEC_EACH (posted, &postings.all)
        if (posted->time >= since && posted->text && str_equal(posted->text, text))
            return true;
    return false;
}

void keeper_notices_read(const struct store *store, uint64_t *since,
                         void (*show)(const char *text, int64_t time, void *context), void *context)
{
    AUTO_POSTINGS struct postings postings = load_all(store);
    int64_t first = (int64_t)*since;
    VEC_EACH (posted, &postings.all)
        if (posted->text && posted->time > first) {
            show(posted->text, posted->time, context);
            *since = posted->time;
        }
}

void keeper_notices_skip(const struct store *store, notices_cursor *cursor)
{
    load_from(store, cursor, NULL);
}

/* A process with no rank, such as the `ckptsafe run` around a launcher, speaks for any. */
static void pass_on(const struct store *store, const struct posted *posted)
{
    if (!posted->text ||
        (launcher_rank() && !str_equal(launcher_rank(), posted->rank ? posted->rank : "0")) ||
        (posted->subject && has_subject(store, true, posted->subject, posted->time)))
        return;
    notice(NOTICE_WARNING, "%s", posted->text);
    if (posted->subject)
        append(store, (struct posted){.shown = true, .subject = posted->subject});
}

void keeper_notices_pass_on(const struct store *store, notices_cursor *cursor)
{
    AUTO_POSTINGS struct postings postings = {0};
    load_from(store, cursor, &postings);
    VEC_EACH (posted, &postings.all)
        pass_on(store, posted);
}

void keeper_notices_pass_on_unshown(const struct store *store, int64_t since)
{
    AUTO_POSTINGS struct postings postings = load_all(store);
    VEC_EACH (posted, &postings.all)
        if (posted->subject && posted->time >= since)
            pass_on(store, posted);
}
