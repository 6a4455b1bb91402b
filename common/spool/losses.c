#include "spool/losses.h"

#include "store/log/log_append.h"
#include "store/record.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/notice.h"

/* Later, the lack of its log says as much. */
#define KEPT_FOR (30 * 24 * 3600 * SECOND)

int loss_record(const struct store *store, const char *log, int64_t from, int64_t until)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int folder = store_folder(store, FOLDER_LOST);
    TRY(folder);
    store_remove_old_files(folder, KEPT_FOR);
    record_begin(&text, "lost");
    record_put_number(&text, "from", from);
    record_put_number(&text, "until", until);
    record_end(&text);
    TRY(store_put_shared(store, folder, log, &text, PUT_DURABLE));
    TRY(file_sync(folder));
    return file_sync(store->root);
}

int loss_declare(const struct store *store, const char *log, uint64_t events)
{
    AUTO_BUF struct buf record = {0};
    record_begin(&record, "spool_lost");
    record_put_number(&record, "events", (int64_t)events);
    record_end(&record);
    return log_append(store, log, &record);
}

int loss_record_declared(const struct store *store, const char *log, int64_t from, int64_t until)
{
    AUTO_FREE char *name = str_format("%s.%llx", log, (unsigned long long)from);
    return name ? loss_record(store, name, from, until) : -ENOMEM;
}

static int list_losses(const struct store *store, strings *names)
{
    store_refresh(store);
    return store_list(store, FOLDER_LOST, names);
}

int loss_includes(const struct store *store, const char *log)
{
    AUTO_STRINGS strings names = {0};
    TRY(list_losses(store, &names));
    return strings_have(&names, log);
}

bool loss_precedes(const struct store *store, int64_t time)
{
    AUTO_STRINGS strings names = {0};
    list_losses(store, &names);
    AUTO_CLOSE int folder = names.count ? dir_open_at(store->root, FOLDER_LOST) : -1;
    VEC_EACH (name, &names) {
        AUTO_BUF struct buf text = {0};
        struct record record;
        file_load_at(folder, *name, 4 * KIB, &text);
        struct record_reader reader = {.text = text.data, .length = text.length};
        if (record_next(&reader, &record) && record_number(&record, "from") < time &&
            time < record_number(&record, "until"))
            return true;
    }
    return false;
}

void loss_news_post(const struct store *store, const struct buf *text)
{
    AUTO_CLOSE int folder = store_folder(store, FOLDER_LOGS);
    if (folder >= 0)
        store_put_shared(store, folder, LOSS_NEWS, text, 0);
}

bool loss_news_tell(const struct store *store)
{
    AUTO_BUF struct buf text = {0};
    if (store->disk.nfs)
        nfs_refresh_folder(store->root, FOLDER_LOGS);
    file_load_at(store->root, FOLDER_LOGS "/" LOSS_NEWS, 64 * KIB, &text);
    if (text.length)
        notice(NOTICE_LOSS, "%s", buf_text(&text));
    return text.length;
}

void loss_news_remove(const struct store *store)
{
    unlinkat(store->root, FOLDER_LOGS "/" LOSS_NEWS, 0);
}
