#include "store/keeper_notices.h"

#include "store/stamp.h"
#include "sys/clock.h"

#define NOTICES_MAX (64 * KIB)

uint64_t keeper_notices_end(const struct store *store)
{
    struct stamp stamp;
    stamp_at(store->root, FILE_NOTICES, &stamp);
    return stamp.size;
}

void keeper_notices_post(const struct store *store, const char *text)
{
    AUTO_BUF struct buf record = {0};
    record_begin(&record, "notice");
    record_put_number(&record, "time", clock_wall());
    record_put_text(&record, "text", text);
    record_end(&record);
    int restart = keeper_notices_end(store) > NOTICES_MAX ? O_TRUNC : 0;
    AUTO_CLOSE int fd =
        store_open_file(store, store->root, FILE_NOTICES, O_CREAT | O_APPEND | restart);
    if (fd >= 0 && !record.error)
        file_write_all(fd, record.data, record.length);
}

void keeper_notices_read(const struct store *store, uint64_t *offset,
                         void (*show)(const char *text, int64_t time, void *context), void *context)
{
    struct stat status;
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int fd = file_open_regular(store->root, FILE_NOTICES, &status);
    if (fd < 0)
        return;
    if ((uint64_t)status.st_size < *offset)
        *offset = 0;
    file_load_fd(fd, *offset, 2 * NOTICES_MAX, &text);
    struct record_reader reader = {.text = text.data, .length = text.length};
    for (struct record record; record_next(&reader, &record);)
        if (record_text(&record, "text"))
            show(record_text(&record, "text"), record_number(&record, "time"), context);
    *offset += reader.offset;
}
