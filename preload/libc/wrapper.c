#include "preload/libc/wrapper.h"

#include "preload/libc/fallbacks.h"
#include "sys/raw_call.h"

#include <dlfcn.h>
#include <stdarg.h>

static int raw_openat(int dir, const char *path, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    mode_t mode = va_arg(args, mode_t);
    va_end(args);
    return (int)syscall(SYS_openat, dir, path, flags, mode);
}

static int raw_close(int fd)
{
    return wrapper_result((int)RAW_CALL(SYS_close, fd, 0, 0, 0));
}

static ssize_t raw_write(int fd, const void *bytes, size_t length)
{
    return syscall(SYS_write, fd, bytes, length);
}

static void *raw_mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
    return (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset); // NOLINT
}

static int raw_munmap(void *address, size_t length)
{
    return (int)syscall(SYS_munmap, address, length);
}

struct libc_calls libc = {raw_openat, raw_close, raw_write, raw_mmap, raw_munmap};

void *wrapper_find_symbol(void **cached, const char *name)
{
    /* Since glibc 2.33 __xstat and its kin exist only under their old version. */
    static const char *const OLD_VERSIONS[] = {"GLIBC_2.2.5", "GLIBC_2.4", "GLIBC_2.17"};
    int saved = errno;
    void *symbol = dlsym(RTLD_NEXT, name);
    for (size_t i = 0; !symbol && i < COUNT_OF(OLD_VERSIONS); i++)
        symbol = dlvsym(RTLD_NEXT, name, OLD_VERSIONS[i]);
    if (!symbol) {
        dlerror();
        symbol = fallback_for(name);
    }
    __atomic_store_n(cached, symbol, __ATOMIC_RELAXED);
    errno = saved;
    return symbol;
}

/* Before glibc 2.36, dlsym() finds the oldest version. Another library's function comes first. */
void *wrapper_find_version(void **cached, const char *name, const char *version)
{
    int saved = errno;
    void *symbol;
    wrapper_find_symbol(&symbol, name);
    if (strverscmp(version, FIRST_GLIBC) > 0 && symbol == dlvsym(RTLD_NEXT, name, FIRST_GLIBC))
        symbol = dlvsym(RTLD_NEXT, name, version);
    dlerror();
    __atomic_store_n(cached, symbol, __ATOMIC_RELAXED);
    errno = saved;
    return symbol;
}

void wrapper_find_libc(void)
{
    libc = (struct libc_calls){
        NEXT_AS(__typeof__(libc.openat), "openat64"), NEXT_AS(__typeof__(libc.close), "close"),
        NEXT_AS(__typeof__(libc.write), "write"), NEXT_AS(__typeof__(libc.mmap), "mmap"),
        NEXT_AS(__typeof__(libc.munmap), "munmap")};
}
