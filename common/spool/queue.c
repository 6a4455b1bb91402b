#include "spool/queue.h"

#include "sys/file.h"
#include "sys/path.h"

#include <stdio.h>

#define QUEUE_SIZE_MAX (256 * MIB)
/* Blocks that the file is given ahead, so that a full spool can still record what leaves it. */
#define KEPT_AHEAD (256 * KIB)
#define SHORTEN_FROM (256 * KIB)
#define BYTES_AN_ENTRY KIB

static uint64_t bit_of(const char *name, size_t length)
{
    return hash64(name, length) % (64 * COUNT_OF((struct queue){0}.names));
}

static void note_name(struct queue *queue, const char *path)
{
    uint64_t bit = bit_of(path_base(path), strlen(path_base(path)));
    queue->names[bit / 64] |= (uint64_t)1 << bit % 64;
}

bool queue_may_name(const struct queue *queue, const char *path)
{
    for (size_t length; queue->entries.count && *path; path += length + (path[length] == '/')) {
        uint64_t bit = bit_of(path, length = strcspn(path, "/"));
        if (queue->names[bit / 64] >> bit % 64 & 1)
            return true;
    }
    return false;
}

struct spool_entry *queue_find(const struct queue *queue, uint64_t id)
{
    VEC_EACH (entry, &queue->entries)
        if (entry->id == id)
            return entry;
    return NULL;
}

static void forget(struct queue *queue, uint64_t id)
{
    struct spool_entry *entry = queue_find(queue, id);
    if (entry)
        memmove(entry, entry + 1,
                (queue->entries.items + --queue->entries.count - entry) * sizeof *entry);
}

static int take_entry(struct queue *queue, const struct spool_entry *entry)
{
    forget(queue, entry->id);
    TRY(VEC_PUSH(&queue->entries, *entry));
    struct spool_entry *place = VEC_LAST(&queue->entries);
    for (; place > queue->entries.items && place[-1].turn > entry->turn; place--)
        *place = place[-1];
    *place = *entry;
    queue->last_turn = MAX(queue->last_turn, entry->turn);
    return 0;
}

static int take_records(struct queue *queue, struct record_reader *reader)
{
    struct spool_entry entry;
    for (struct record record; record_next(reader, &record);)
        if (spool_entry_get(&record, &entry))
            TRY(take_entry(queue, &entry));
        else if (str_equal(record.type, "gone"))
            forget(queue, record_number(&record, "id"));
        else if (str_equal(record.type, "queue"))
            queue->last_turn = MAX(queue->last_turn, (uint64_t)record_number(&record, "turn"));
    memset(queue->names, 0, sizeof queue->names);
    VEC_EACH (each, &queue->entries) {
        note_name(queue, each->path);
        note_name(queue, spool_entry_target(each));
    }
    return 0;
}

void queue_free(struct queue *queue)
{
    VEC_FREE(&queue->entries);
    arena_free(&queue->texts);
    *queue = (struct queue){0};
}

int queue_read(struct queue *queue, int root)
{
    struct stat status;
    char checksum[sizeof queue->first_checksum] = "";
    AUTO_CLOSE int fd = file_open_regular(root, FILE_QUEUE, &status);
    if (fd == -ENOENT)
        queue_free(queue);
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    TRY(file_read_upto(fd, checksum, sizeof checksum, 0));
    if (memcmp(checksum, queue->first_checksum, sizeof checksum) != 0)
        queue_free(queue);
    memcpy(queue->first_checksum, checksum, sizeof checksum);
    if ((uint64_t)status.st_size > queue->offset) {
        AUTO_BUF struct buf text = {0};
        TRY(file_load_fd(fd, queue->offset, QUEUE_SIZE_MAX, &text));
        struct record_reader reader = {arena_alloc(&queue->texts, text.length + 1), text.length, 0,
                                       0};
        if (!reader.text)
            return -ENOMEM;
        memcpy(reader.text, buf_text(&text), text.length);
        TRY(take_records(queue, &reader));
        queue->offset += reader.offset;
    }
    queue->seen = stamp_of(&status);
    return 0;
}

static void put_header(struct buf *out, const struct queue *queue)
{
    record_begin(out, "queue");
    record_put_number(out, "id", (int64_t)spool_entry_new_id());
    record_put_number(out, "turn", (int64_t)queue->last_turn);
    record_end(out);
}

/* A file that is made here has its header first. A line that a kill has cut is ended. */
static void begin_addition(struct buf *out, const struct queue *queue)
{
    if (!queue->seen.size)
        put_header(out, queue);
    else if (queue->offset < queue->seen.size)
        buf_puts(out, "\n");
}

static int add_records(struct queue *queue, int root, const struct buf *records, uint64_t ahead)
{
    TRY(records->error);
    AUTO_CLOSE int fd =
        file_open_at(root, FILE_QUEUE, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, 0600);
    TRY(fd);
    if (ahead)
        fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)(queue->seen.size / ahead * ahead),
                  (off_t)(2 * ahead));
    if (!queue->seen.size)
        TRY(file_sync(root));
    TRY(file_write_all(fd, records->data, records->length));
    queue_read(queue, root); /* the change stands, and the next read finds it */
    return 0;
}

int queue_put(struct queue *queue, int root, struct spool_entry *entry)
{
    AUTO_BUF struct buf records = {0};
    TRY(queue_read(queue, root));
    bool is_new = !entry->turn;
    if (is_new && !(entry->flags & SPOOLED_OPEN))
        entry->turn = queue->last_turn + 1;
    begin_addition(&records, queue);
    spool_entry_put(&records, entry);
    return add_records(queue, root, &records, is_new ? KEPT_AHEAD : 0);
}

int queue_remove(struct queue *queue, int root, uint64_t id)
{
    AUTO_BUF struct buf records = {0};
    TRY(queue_read(queue, root));
    begin_addition(&records, queue);
    record_begin(&records, "gone");
    record_put_number(&records, "id", (int64_t)id);
    record_end(&records);
    return add_records(queue, root, &records, 0);
}

int queue_shorten(struct queue *queue, int root)
{
    AUTO_BUF struct buf records = {0};
    if (queue->seen.size < (queue->entries.count
                                ? SHORTEN_FROM + 4 * BYTES_AN_ENTRY * queue->entries.count
                                : BYTES_AN_ENTRY / 4))
        return 0;
    put_header(&records, queue);
    VEC_EACH (entry, &queue->entries)
        spool_entry_put(&records, entry);
    TRY(records.error);
    AUTO_CLOSE int fd =
        file_open_at(root, FILE_QUEUE ".new", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    TRY(fd);
    TRY(file_write_all(fd, records.data, records.length));
    TRY(file_sync(fd));
    TRY(sys_result(renameat(root, FILE_QUEUE ".new", root, FILE_QUEUE)));
    TRY(file_sync(root));
    return queue_read(queue, root);
}

int queue_sync(int root)
{
    AUTO_CLOSE int fd = file_open_regular(root, FILE_QUEUE, NULL);
    return fd < 0 ? fd : file_sync(fd);
}
