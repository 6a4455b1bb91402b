/* The shim's life in its host: start, fork and exit. */
#include "preload/guard.h"

#include "preload/close_handler.h"
#include "preload/libc/allocator.h"
#include "preload/libc/fallbacks.h"
#include "preload/lookup_handler.h"
#include "preload/open_handler.h"
#include "preload/sidecars.h"
#include "preload/subcommands.h"
#include "save/rejection.h"
#include "store/log/writer_log.h"
#include "store/settings.h"
#include "sys/raw_call.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/uio.h>

bool shim_started;
SHIM_THREAD_LOCAL bool shim_inside, shim_vforked;
static pid_t owner;

/* ckptsafe's own programs define this. */
extern const char ckptsafe_unprotected __attribute__((weak, visibility("default")));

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
    return shim_result((int)RAW_CALL(SYS_close, fd, 0, 0, 0));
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

struct early_calls early = {raw_openat, raw_close, raw_write, raw_mmap, raw_munmap};

void *shim_find_symbol(void **cached, const char *name)
{
    /* Since glibc 2.33 __xstat and its kin exist only under their old version. */
    static const char *const OLD_VERSIONS[] = {"GLIBC_2.2.5", "GLIBC_2.4", "GLIBC_2.17"};
    int saved = errno;
    void *symbol = dlsym(RTLD_NEXT, name);
    for (size_t i = 0; !symbol && i < COUNT_OF(OLD_VERSIONS); i++)
        symbol = dlvsym(RTLD_NEXT, name, OLD_VERSIONS[i]);
    if (!symbol) {
        dlerror();
        symbol = stand_in_for(name);
    }
    __atomic_store_n(cached, symbol, __ATOMIC_RELAXED);
    errno = saved;
    return symbol;
}

struct guard shim_enter(void)
{
    return shim_active() && getpid() == owner ? shim_enter_quickly()
                                              : (struct guard){.error = errno};
}

bool shim_ask_if_vfork_child(void)
{
    return shim_vforked = getpid() != owner;
}

struct guard shim_enter_quickly(void)
{
    struct guard guard = {.entered = shim_active() && !shim_in_vfork_child(), .error = errno};
    if (guard.entered) {
        shim_inside = true;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
    }
    return guard;
}

void shim_leave(const struct guard *guard)
{
    if (guard->entered) {
        pthread_setcancelstate(guard->cancel_state, NULL);
        shim_inside = false;
    }
    errno = guard->error;
}

static void print_notice(enum notice_level level, const char *line)
{
    (void)level;
    struct iovec parts[] = {{"ckptsafe: ", 10}, {(char *)line, strlen(line)}, {"\n", 1}};
    /* A program that has closed its stderr may have a checkpoint under that number. */
    if (table_kind(STDERR_FILENO) < HANDLE_TEMP)
        syscall(SYS_writev, STDERR_FILENO, parts, COUNT_OF(parts));
}

static void end_process(int status, bool flush)
{
    GUARD(guard);
    if (!guard.entered)
        return;
    if (!flush)
        exit_heap_start();
    closing_at_exit(flush);
    rejection_report_deferred();
    if (flush)
        helper_at_exit();
    if (!(status & 0xff))
        rejection_offer_piece();
    writer_log_at_exit(status & 0xff);
}

/* Registered before main() starts, so it runs after every other handler and destructor. */
static void at_exit(int status, void *unused)
{
    (void)unused;
    end_process(status, true);
}

WRAP(void, _exit, (int status))
{
    end_process(status, false);
    for (;;)
        syscall(SYS_exit_group, status);
}

WRAP(void, _Exit, (int status))
{
    wrap__exit(status);
}

static void in_fork_child(void)
{
    owner = getpid();
    bool inside = TAKE(shim_inside, true);
    table_after_fork();
    writer_log_after_fork();
    look_after_fork();
    sidecars_after_fork();
    shim_inside = inside;
}

__attribute__((constructor)) static void start(void)
{
    int saved = errno;
    early = (struct early_calls){
        NEXT_AS(__typeof__(early.openat), "openat64"), NEXT_AS(__typeof__(early.close), "close"),
        NEXT_AS(__typeof__(early.write), "write"), NEXT_AS(__typeof__(early.mmap), "mmap"),
        NEXT_AS(__typeof__(early.munmap), "munmap")};
    if (&ckptsafe_unprotected)
        return;
    settings_load();
    notice_listen(print_notice, settings()->log);
    writer_log_listen(helper_after_save);
    owner = getpid();
    pthread_atfork(table_note_child, NULL, in_fork_child);
    on_exit(at_exit, NULL);
    shim_started = true;
    opening_stdout();
    errno = saved;
}
