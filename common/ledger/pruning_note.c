#include "ledger/pruning_note.h"

#include "store/record.h"
#include "sys/nfs.h"

#define NOTE_MIN 32 /* a record's checksum and type, and the first line, are longer */

static size_t first_line_length(const struct buf *text)
{
    const char *end = memchr(buf_text(text), '\n', text->length);
    return end ? (size_t)(end + 1 - text->data) : text->length;
}

static int add_ranges(const struct history *history, const char *text, version_numbers *numbers)
{
    while (text && *text >= '0' && *text <= '9') {
        uint64_t first = record_digits(&text, 10), last = first;
        if (*text == '-') {
            text++;
            last = record_digits(&text, 10);
        }
        text += *text == ',';
        for (uint64_t number = first; number <= MIN(last, history_count(history)); number++)
            if (history_kept(history, number))
                TRY(VEC_PUSH(numbers, (uint32_t)number));
    }
    return 0;
}

int pruning_note_read(const struct history *history, version_numbers *numbers)
{
    AUTO_BUF struct buf text = {0};
    struct stamp stamp; /* so that NFS need not open it for a first line alone */
    if (history->store.disk.nfs) {
        nfs_refresh_name(history->store.root, FILE_FORMAT);
        if (stamp_at(history->store.root, FILE_FORMAT, &stamp) == 0 && stamp.size < NOTE_MIN)
            return false;
    }
    if (file_load_at(history->store.root, FILE_FORMAT, FORMAT_FILE_MAX, &text) == -ENOMEM)
        return -ENOMEM;
    struct record_reader reader = {text.data, text.length, first_line_length(&text), 0};
    bool found = false;
    for (struct record record; record_next(&reader, &record); found = true)
        if (str_equal(record.type, "pruned"))
            TRY(add_ranges(history, record_text(&record, "versions"), numbers));
    return found;
}

static int by_number(const void *a, const void *b)
{
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* A range passes over versions that are pruned already, which keeps the note short. */
static int put_ranges(const struct history *history, const version_numbers *numbers,
                      struct buf *out)
{
    AUTO_VEC version_numbers sorted = {0};
    VEC_EACH (number, numbers)
        TRY(VEC_PUSH(&sorted, *number));
    VEC_SORT(&sorted, by_number);
    for (size_t i = 0; i < sorted.count;) {
        uint32_t first = sorted.items[i++], last = first;
        for (uint32_t next = first + 1; i < sorted.count && !history_kept(history, next); next++)
            last = sorted.items[i] == next ? sorted.items[i++] : last;
        buf_printf(out, "%s%u", out->length ? "," : "", first);
        if (last > first)
            buf_printf(out, "-%u", last);
    }
    return out->error;
}

int pruning_note_add(const struct history *history, const version_numbers *numbers)
{
    AUTO_BUF struct buf ranges = {0}, line = {0};
    TRY(put_ranges(history, numbers, &ranges));
    buf_puts(&line, "\n"); /* an earlier one may be torn */
    record_begin(&line, "pruned");
    record_put_text(&line, "versions", buf_text(&ranges));
    record_end(&line);
    TRY(line.error);
    struct stat status;
    AUTO_CLOSE int fd =
        store_open_file(&history->store, history->store.root, FILE_FORMAT, O_APPEND);
    TRY(fd);
    TRY(sys_result(fstat(fd, &status)));
    if (!status.st_size || status.st_size + line.length > FORMAT_FILE_MAX)
        return -ENOSPC;
    TRY(file_write_all(fd, line.data, line.length));
    return file_sync(fd);
}

void pruning_note_clear(const struct history *history)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int fd = store_open_file(&history->store, history->store.root, FILE_FORMAT, 0);
    if (fd >= 0 && file_load_at(history->store.root, FILE_FORMAT, FORMAT_FILE_MAX, &text) == 0 &&
        ftruncate(fd, (off_t)first_line_length(&text)) == 0)
        file_sync(fd);
}
