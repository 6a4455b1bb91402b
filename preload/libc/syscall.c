/* syscall(), through which libuv closes descriptors and looks at files. It goes straight to the
 * kernel, since allocators call it before any symbol can be looked up. */
#include "preload/close_handler.h"
#include "preload/lookup_handler.h"
#include "sys/raw_call.h"

#define ERRNO_MAX 4095

WRAP(long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
    if (number == SYS_close && shim_active())
        return closing_close((int)a);
    if (number == SYS_close_range)
        closing_range((unsigned)a, (unsigned)b, (int)c);
    char *staged = number == SYS_statx
                       ? look_at((int)a, (const char *)b, // NOLINT(performance-no-int-to-ptr)
                                 LOOK_SIZE | (c & AT_SYMLINK_NOFOLLOW ? 0 : LOOK_FOLLOW))
                       : NULL;
    long result = raw_call6(number, a, staged ? (long)staged : b, c, d, e, f);
    if (staged)
        free(staged);
    return result < 0 && result >= -ERRNO_MAX ? shim_result((int)result) : result;
}
