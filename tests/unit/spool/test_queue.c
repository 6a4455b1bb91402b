#include "spool/queue.h"
#include "sys/file.h"

#include <criterion/criterion.h>

static char folder[] = "/tmp/ckptsafe-queue-XXXXXX";
static int root;
static struct queue writer, reader;
static struct buf ids;

static void begin(void)
{
    cr_assert((root = dir_open_at(AT_FDCWD, mkdtemp(folder))) >= 0);
}

static void end(void)
{
    queue_free(&writer);
    queue_free(&reader);
    buf_free(&ids);
    tree_remove_at(AT_FDCWD, folder);
}

TestSuite(queue, .init = begin, .fini = end);

static struct spool_entry put_deletion(uint64_t id)
{
    struct spool_entry entry = {id,
                                .kind = SPOOL_DELETE,
                                .path = "/out/a b\n.pt",
                                .dir = "/out",
                                .disk = "ext4",
                                .owner = "owner"};
    cr_assert_eq(queue_put(&writer, root, &entry), 0);
    return entry;
}

/* The ids as a new process reads them. One behind a gap has a "?". */
static const char *read_anew(void)
{
    buf_truncate(&ids, 0);
    queue_free(&reader);
    cr_assert_eq(queue_read(&reader, root), 0);
    VEC_EACH (entry, &reader.entries)
        buf_printf(&ids, "%d%s", (int)entry->id, entry->flags & SPOOLED_AFTER_GAP ? "?" : "");
    return buf_text(&ids);
}

/* As a process that has died leaves it. */
static void write_at(uint64_t offset, const char *text, bool last)
{
    AUTO_CLOSE int fd = file_open_at(root, FILE_QUEUE, O_WRONLY, 0);
    cr_assert_eq(file_write_exact(fd, text, strlen(text), offset), 0);
    cr_assert(!last || ftruncate(fd, (off_t)offset) == 0);
    queue_free(&writer);
}

Test(queue, an_entry_keeps_its_turn_when_it_changes)
{
    struct spool_entry first = put_deletion(7);
    put_deletion(3);
    first.error = -EIO;
    cr_assert_eq(queue_put(&writer, root, &first), 0);
    cr_expect_str_eq(read_anew(), "73");
    cr_expect_eq(queue_find(&reader, 7)->error, -EIO);
    cr_expect_str_eq(queue_find(&reader, 7)->path, first.path);
}

Test(queue, a_record_that_was_cut_anywhere_stays_void_and_harms_no_other)
{
    put_deletion(1);
    uint64_t start = writer.offset;
    put_deletion(2);
    for (uint64_t at = start + 1, end = writer.offset; at < end; at++) {
        write_at(start, "", true);
        put_deletion(2);
        write_at(at, "", true);
        put_deletion(3);
        cr_assert_str_eq(read_anew(), "13", "cut at %d", (int)at);
    }
}

Test(queue, only_entries_that_were_behind_a_damaged_one_are_in_doubt)
{
    put_deletion(1);
    uint64_t second = writer.offset;
    put_deletion(2);
    put_deletion(3);
    write_at(second + 30, "#", false);
    put_deletion(4);
    cr_expect_str_eq(read_anew(), "13?4");
}

Test(queue, a_shorter_file_says_the_same_and_still_shows_a_gap)
{
    struct spool_entry first = put_deletion(1);
    for (uint64_t id = 2; id <= 6; id++)
        put_deletion(id);
    cr_assert(queue_remove(&writer, root, 3) == 0 && queue_remove(&writer, root, 6) == 0);
    while (writer.offset < 300 * KIB)
        cr_assert_eq(queue_put(&writer, root, &first), 0);
    cr_assert(queue_shorten(&writer, root) == 0 && writer.offset < 4 * KIB);
    cr_expect_eq(put_deletion(7).turn, 7);
    cr_expect_str_eq(read_anew(), "12457");
    AUTO_BUF struct buf text = {0};
    cr_assert_eq(file_load_at(root, FILE_QUEUE, MIB, &text), 0);
    write_at(strstr(text.data, "entry id=2 ") - text.data, "#", false);
    cr_expect_str_eq(read_anew(), "14?5?7?");
}
