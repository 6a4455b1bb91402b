#include "spool/spool_notices.h"

#include "sys/file.h"
#include "sys/notice.h"

#include <stdio.h>

#define FILE_UNTOLD "notices"
#define UNTOLD_MAX (64 * KIB)

void spool_notices_post(const struct spool *spool, const char *text)
{
    AUTO_BUF struct buf line = {0};
    AUTO_CLOSE int fd =
        file_open_at(spool->root, FILE_UNTOLD, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, 0600);
    record_begin(&line, "notice");
    record_put_text(&line, "text", text);
    record_end(&line);
    if (fd >= 0 && !line.error && lseek(fd, 0, SEEK_END) < (off_t)UNTOLD_MAX)
        file_write_all(fd, line.data, line.length);
}

void spool_notices_pass_on(const struct spool *spool)
{
    AUTO_BUF struct buf text = {0};
    struct passing_name own = passing_name();
    if (renameat(spool->root, FILE_UNTOLD, spool->root, own.text) < 0)
        return;
    file_load_at(spool->root, own.text, 2 * UNTOLD_MAX, &text);
    unlinkat(spool->root, own.text, 0);
    struct record_reader reader = {.text = text.data, .length = text.length};
    for (struct record record; record_next(&reader, &record);)
        if (record_text(&record, "text"))
            notice(NOTICE_LOSS, "%s", record_text(&record, "text"));
}
