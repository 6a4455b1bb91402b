/* syscall(), through which libuv closes descriptors and looks at files. It goes straight to the
 * kernel, since allocators call it before any symbol can be looked up. */
#include "preload/close_handler.h"
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/lookup_handler.h"
#include "sys/raw_call.h"

#include <fcntl.h>

#define ERRNO_MAX 4095

WRAP(long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
    if (number == SYS_close && guard_may_enter())
        return close_handler_close((int)a);
    if (number == SYS_close_range)
        close_handler_close_range((unsigned)a, (unsigned)b, (int)c);
    char *staged =
        number == SYS_statx
            ? lookup_handler_path((int)a, (const char *)b, // NOLINT(performance-no-int-to-ptr)
                                  LOOKUP_SIZE | (c & AT_SYMLINK_NOFOLLOW ? 0 : LOOKUP_FOLLOW))
            : NULL;
    long result = raw_call6(number, a, staged ? (long)staged : b, c, d, e, f);
    if (staged)
        free(staged);
    return result < 0 && result >= -ERRNO_MAX ? wrapper_result((int)result) : result;
}
