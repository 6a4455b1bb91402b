/* A spool's queue. Each input line is given its checksum, or none would reach the parser. */
#include "spool/queue.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *input = strndup((const char *)data, size);
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int root = fresh_folder("spool");
    CLEANUP(queue_free) struct queue queue = {0}, again = {0};
    for (char *rest = input, *line; (line = strsep(&rest, "\n"));)
        buf_printf(&text, "%016llx %s\n", (unsigned long long)hash64(line, strlen(line)), line);
    put_file(root, FILE_QUEUE, &text);
    int result = queue_read(&queue, root);
    uint64_t turn = 0;
    VEC_EACH (entry, &queue.entries) {
        assert(entry->turn >= turn && entry->turn <= queue.last_turn && *entry->path == '/');
        assert(queue_may_name(&queue, entry->path) && !(entry->file && strchr(entry->file, '/')));
        turn = entry->turn;
    }
    size_t count = queue.entries.count;
    if (count) {
        struct spool_entry first = queue.entries.items[0];
        result = result ? result : queue_remove(&queue, root, first.id);
    }
    result = result ? result : queue_shorten(&queue, root);
    result = result ? result : queue_read(&again, root);
    assert(result == 0 && again.entries.count == count - !!count);
    return 0;
}
