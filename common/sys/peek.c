#include "sys/peek.h"

#include "sys/file.h"

#define DESCRIPTORS_MAX (1 << 20)

/* A lock cannot outlast the descriptor that it was set through. For each remainder of their
 * numbers, this has the highest such descriptor, plus 1. */
static int lockers[64];

void peek_note_lock(int fd)
{
    int *slot = &lockers[(unsigned)fd % COUNT_OF(lockers)];
    int known = __atomic_load_n(slot, __ATOMIC_RELAXED);
    while (known <= fd && fd < DESCRIPTORS_MAX &&
           !__atomic_compare_exchange_n(slot, &known, fd + 1, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
}

/* One that cannot read the file is of use only while it may hold a lock. */
static bool is_worth_borrowing(int fd)
{
    struct stat status;
    struct flock lock = {.l_type = F_WRLCK};
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    return !(fcntl(fd, F_GETFL) & (O_WRONLY | O_DIRECT | O_PATH)) ||
           (fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK);
}

struct peek peek_open(const char *path)
{
    for (size_t slot = 0; slot < COUNT_OF(lockers); slot++)
        for (int fd = __atomic_load_n(&lockers[slot], __ATOMIC_RELAXED) - 1; fd >= 0;
             fd -= (int)COUNT_OF(lockers))
            if (file_is_at(fd, path) && is_worth_borrowing(fd))
                return (struct peek){fd, .borrowed = true};
    return (struct peek){.fd = file_open_regular(AT_FDCWD, path, NULL)};
}

void peek_close(const struct peek *peek)
{
    if (!peek->borrowed)
        cleanup_close(&peek->fd);
}
