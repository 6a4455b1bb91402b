/* syscall(), through which libuv closes descriptors and looks at files, libaio writes, and programs
 * reach openat2. It goes straight to the kernel, since allocators call it before any symbol can be
 * looked up. */
#include "preload/close_handler.h"
#include "preload/guard.h"
#include "preload/libc/openat2.h"
#include "preload/libc/wrapper.h"
#include "preload/lookup_handler.h"
#include "preload/write_handler.h"
#include "sys/raw_call.h"

#include <fcntl.h>
#include <linux/aio_abi.h>

#define ERRNO_MAX 4095
#define POINTER(argument) ((const void *)(argument)) // NOLINT(performance-no-int-to-ptr)

static void before_submit(long count, const struct iocb *const *requests)
{
    for (long i = 0; requests && i < count && requests[i]; i++) {
        int fd = (int)requests[i]->aio_fildes, operation = requests[i]->aio_lio_opcode;
        if ((operation == IOCB_CMD_PWRITE || operation == IOCB_CMD_PWRITEV) &&
            file_table_follows_writes(fd))
            write_handler_before_other(fd);
    }
}

WRAP(long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
    if (number == SYS_close && guard_may_enter())
        return close_handler_close((int)a);
    if (number == SYS_close_range)
        close_handler_close_range((unsigned)a, (unsigned)b, (int)c);
    if (number == SYS_io_submit && __atomic_load_n(&file_table_highest, __ATOMIC_RELAXED) >= 0)
        before_submit(b, POINTER(c));
    int fd = number == SYS_openat2 ? openat2_open((int)a, POINTER(b), POINTER(c), d) : NOT_OURS;
    if (fd != NOT_OURS)
        return wrapper_result(fd);
    char *staged =
        number == SYS_statx
            ? lookup_handler_path((int)a, POINTER(b),
                                  LOOKUP_SIZE | (c & AT_SYMLINK_NOFOLLOW ? 0 : LOOKUP_FOLLOW))
            : NULL;
    long result = raw_call6(number, a, staged ? (long)staged : b, c, d, e, f);
    if (staged)
        lookup_handler_let_go(&staged);
    return result < 0 && result >= -ERRNO_MAX ? wrapper_result((int)result) : result;
}
