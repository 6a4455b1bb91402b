#include "preload/spool/growing_temp_files.h"

#include "preload/file_table.h"
#include "preload/spool/spool_waits.h"
#include "preload/spool/spooled_files.h"
#include "spool/queuing.h"
#include "spool/spool_room.h"
#include "sys/file.h"

#define BIG (1 * MIB)

/* Any other descriptor would be left on the real file. */
static bool is_only_writer(int fd, const struct stat *status)
{
    struct stat other;
    for (int each = 0; (each = file_table_next(each)) >= 0; each++)
        if (each != fd && fstat(each, &other) == 0 && other.st_ino == status->st_ino &&
            other.st_dev == status->st_dev)
            return false;
    return true;
}

static int take_over(struct open_file *file, int fd, int own, const struct stat *status)
{
    struct stat made;
    AUTO_CLOSE int reader = file_reopen_to_read(fd);
    TRY(reader);
    TRY(file_copy_bytes(reader, status, own));
    TRY(sys_result(fstat(own, &made)));
    lseek(own, lseek(fd, 0, SEEK_CUR), SEEK_SET);
    TRY(sys_result(dup3(own, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0)));
    file->inode = made.st_ino;
    file->save.kept.keeps = false;
    file_table_set_state(file, OPEN_SPOOLED);
    return 0;
}

void growing_temp_file_will_write(struct open_file *file, int fd, uint64_t bytes)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    struct stat status;
    if ((file->spooled.grown += bytes) < BIG || !TAKE(file->spooled.may_begin, false) ||
        open_file_may_be_inherited(file) || !file_is_at(fd, file->save.place.path) ||
        fstat(fd, &status) < 0 || !is_only_writer(fd, &status) || !spool_waits_open(&spool) ||
        spool_room_await(&spool, status.st_size + bytes) < 0)
        return;
    struct spool_entry entry = queuing_entry(SPOOL_SAVE, &file->save.place);
    entry.flags = SPOOLED_TEMP | SPOOLED_NAMED;
    entry.before = stamp_of(&status);
    entry.mode = status.st_mode & 07777;
    AUTO_CLOSE int own =
        spooled_file_create(&spool, file, &entry, (fcntl(fd, F_GETFL) & O_ACCMODE) | O_CLOEXEC);
    if (own >= 0 && take_over(file, fd, own, &status) < 0)
        spooled_file_give_up(file, 0);
}
