#include "store/log/log_append.h"

int log_append(const struct store *store, const char *id, const struct buf *records)
{
    AUTO_BUF struct buf text = {0};
    TRY(records->error);
    buf_puts(&text, "\n");
    buf_add(&text, records->data, records->length);
    TRY(text.error);
    AUTO_CLOSE int folder = dir_open_at(store->root, FOLDER_LOGS);
    AUTO_CLOSE int fd = folder < 0 ? folder : store_open_file(store, folder, id, O_APPEND);
    TRY(fd);
    TRY(file_write_all(fd, text.data, text.length));
    return file_close_written(&fd);
}
