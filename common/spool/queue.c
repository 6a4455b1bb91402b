#include "spool/queue.h"

#include "sys/disk.h"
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

static void take_turns(struct queue *queue, uint64_t from, uint64_t to)
{
    queue->gap |= from > queue->last_turn + 1;
    queue->last_turn = MAX(queue->last_turn, to);
}

static int take_entry(struct queue *queue, struct spool_entry *entry)
{
    const struct spool_entry *known = queue_find(queue, entry->id);
    take_turns(queue, entry->turn, entry->turn);
    if (entry->turn && (known && known->turn ? known->flags & SPOOLED_AFTER_GAP : queue->gap))
        entry->flags |= SPOOLED_AFTER_GAP;
    forget(queue, entry->id);
    TRY(VEC_PUSH(&queue->entries, *entry));
    struct spool_entry *place = VEC_LAST(&queue->entries);
    for (; place > queue->entries.items && place[-1].turn > entry->turn; place--)
        *place = place[-1];
    *place = *entry;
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
            take_turns(queue, record_number(&record, "from"), record_number(&record, "turn"));
        else if (str_equal(record.type, "gap"))
            queue->gap = false;
    memset(queue->names, 0, sizeof queue->names);
    VEC_EACH (each, &queue->entries) {
        note_name(queue, each->path);
        note_name(queue, spool_entry_target(each));
        if (each->flags & SPOOLED_PLACEHOLDER) /* which may get any name */
            memset(queue->names, 0xff, sizeof queue->names);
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
    AUTO_CLOSE int fd = file_open_at(root, FILE_QUEUE, O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0);
    if (fd == -ENOENT)
        queue_free(queue);
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    TRY(sys_result(fstat(fd, &status)));
    if (!S_ISREG(status.st_mode))
        return -EINVAL;
    TRY(file_read_upto(fd, checksum, sizeof checksum, 0));
    if (memcmp(checksum, queue->first_checksum, sizeof checksum) != 0 ||
        (uint64_t)status.st_size < queue->seen.size)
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
        int result = take_records(queue, &reader);
        if (result < 0) {
            queue_free(queue);
            return result;
        }
        queue->offset += reader.offset;
    }
    queue->seen = stamp_of(&status);
    return 0;
}

/* Turns that have no entry any more. As the first record, it makes the file unlike any other. */
static void put_past_turns(struct buf *out, uint64_t from, uint64_t to)
{
    record_begin(out, "queue");
    record_put_number(out, "id", (int64_t)spool_entry_new_id());
    record_put_number(out, "from", (int64_t)from);
    record_put_number(out, "turn", (int64_t)to);
    record_end(out);
}

/* A line that was cut is ended so that it stays void, even if it lacks only its newline. */
static void begin_addition(struct buf *out, const struct queue *queue)
{
    if (!queue->seen.size)
        put_past_turns(out, 0, queue->last_turn);
    else if (queue->offset < queue->seen.size)
        buf_puts(out, "!\n");
    if (queue->gap) {
        record_begin(out, "gap");
        record_end(out);
    }
}

/* Fails only for want of room. */
static int keep_blocks_ahead(int fd, uint64_t size)
{
    int result = sys_result(fallocate(fd, FALLOC_FL_KEEP_SIZE,
                                      (off_t)(size / KEPT_AHEAD * KEPT_AHEAD), 2 * KEPT_AHEAD));
    return error_is_no_room(result) ? result : 0;
}

static int add_records(struct queue *queue, int root, const struct buf *records, bool is_new)
{
    TRY(records->error);
    AUTO_CLOSE int fd =
        file_open_at(root, FILE_QUEUE, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, 0600);
    TRY(fd);
    if (is_new)
        TRY(keep_blocks_ahead(fd, queue->seen.size));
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
    struct spool_entry put = *entry;
    if (!put.turn && !(put.flags & SPOOLED_OPEN))
        put.turn = queue->last_turn + 1;
    begin_addition(&records, queue);
    spool_entry_put(&records, &put);
    TRY(add_records(queue, root, &records, !queue_find(queue, put.id)));
    entry->turn = put.turn;
    return 0;
}

int queue_remove(struct queue *queue, int root, uint64_t id)
{
    AUTO_BUF struct buf records = {0};
    TRY(queue_read(queue, root));
    begin_addition(&records, queue);
    record_begin(&records, "gone");
    record_put_number(&records, "id", (int64_t)id);
    record_end(&records);
    return add_records(queue, root, &records, false);
}

static void put_entries(struct buf *out, const struct queue *queue)
{
    uint64_t next = 0;
    VEC_EACH (entry, &queue->entries) {
        if (entry->turn > next || !out->length)
            put_past_turns(out, next, entry->turn - !!entry->turn);
        spool_entry_put(out, entry);
        next = entry->turn + 1;
    }
    put_past_turns(out, next, queue->last_turn);
}

int queue_shorten(struct queue *queue, int root)
{
    AUTO_BUF struct buf records = {0};
    if (queue->seen.size < (queue->entries.count
                                ? SHORTEN_FROM + 4 * BYTES_AN_ENTRY * queue->entries.count
                                : BYTES_AN_ENTRY / 4))
        return 0;
    put_entries(&records, queue);
    TRY(records.error);
    AUTO_CLOSE int fd =
        file_open_at(root, FILE_QUEUE ".new", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    TRY(fd);
    if (queue->entries.count)
        TRY(keep_blocks_ahead(fd, records.length));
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
