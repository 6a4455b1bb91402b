/* Preloaded into a mount. It counts the calls by which C handles names, in the file PROBE_COUNT,
 * and holds up each fsync for as long as the file PROBE_HOLD exists, having removed PROBE_FREE. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static _Atomic uint64_t unshared, *count = &unshared;

__attribute__((constructor)) static void share_count(void)
{
    const char *path = getenv("PROBE_COUNT");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd >= 0)
        count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

#define NEXT(name)                          \
    ({                                      \
        static __typeof__(name) *next;      \
        if (!next)                          \
            next = dlsym(RTLD_NEXT, #name); \
        ++*count;                           \
        next;                               \
    })

size_t strlen(const char *text)
{
    return NEXT(strlen)(text);
}

int strcmp(const char *a, const char *b)
{
    return NEXT(strcmp)(a, b);
}

int strncmp(const char *a, const char *b, size_t length)
{
    return NEXT(strncmp)(a, b, length);
}

int snprintf(char *text, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = NEXT(vsnprintf)(text, size, format, args);
    va_end(args);
    return length;
}

int fsync(int fd)
{
    const char *hold = getenv("PROBE_HOLD"), *free_to_go = getenv("PROBE_FREE");
    while (hold && free_to_go && access(hold, F_OK) == 0) {
        unlink(free_to_go);
        usleep(1000);
    }
    return NEXT(fsync)(fd);
}
