/* Saves its stdin as the new file PATH through the shim's entry points that differ between
 * architectures. Its exit status is the line of the first step that went wrong. */
#include "sys/base.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define STAT_VERSION 0 /* of struct stat on AArch64; x86-64 has 1 */
#define STEP(holds) ((holds) ? (void)0 : exit(__LINE__))

/* What stat() became in programs that were built before glibc 2.33. */
int old_stat(int version, const char *path, struct stat *status);
#ifdef __aarch64__
__asm__(".symver old_stat, __xstat@GLIBC_2.17");
#endif

static void close_in_vfork_child(int fd)
{
    int status;
    pid_t child = vfork(); // NOLINT
    if (child == 0)
        _exit(close(fd)); // NOLINT
    STEP(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    static char bytes[64 * KIB];
    struct stat status;
    struct statx extended;
    STEP(argc == 2 && getauxval(AT_PAGESZ) == 64 * KIB);
    const char *path = argv[1];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes), half = size / 2;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    STEP(write(fd, bytes, half) == half);
    close_in_vfork_child(fd);
    STEP(syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == -1 && errno == ENOENT);
    STEP(old_stat(STAT_VERSION, path, &status) == 0 && status.st_size == half);
    STEP(write(fd, bytes + half, size - half) == size - half);
    STEP(syscall(SYS_statx, AT_FDCWD, path, 0, STATX_SIZE, &extended) == 0);
    STEP(extended.stx_size == (uint64_t)size);
    STEP(syscall(SYS_close, fd) == 0);
    STEP(syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0);
    return 0;
}
