/* The program under protection: it carries out the steps in its arguments, and starts in a
 * millisecond. Like most programs it stops at the first error, with status 1.
 *
 *   write FROM TO    the bytes of FROM, by open(O_TRUNC), write and close
 *   stream FROM TO   the same through stdio, taking no notice of any error
 *   update FROM TO   the same in place, without truncating
 *   unseen FROM TO   as safetensors does: a sized temp file, renamed by a raw system call
 *   rename FROM TO, symlink TARGET PATH, sync PATH, mkdir PATH, remove PATH, list PATH
 *   follow PATH      until stdin ends: list PATH's folder, stat PATH and load it, in two threads.
 * It fails unless each finds a whole save, no older than the one before say TEXT         a line on
 * stdout: what came before it is acknowledged die -            be killed in the middle of the next
 * write or update wait -           until stdin has a line or ends */
#include "sys/base.h"
#include "sys/raw_call.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define PIECES 3

static char bytes[16 * MIB];
static size_t size;
static bool doomed;

static int load(const char *path)
{
    int fd = TEMP_FAILURE_RETRY(open(path, O_RDONLY));
    ssize_t got = -1;
    for (size = 0; fd >= 0 && (got = read(fd, bytes + size, sizeof bytes - size)) > 0;)
        size += got;
    return got < 0 ? -1 : close(fd);
}

static int fill(int fd)
{
    for (size_t done = 0; done < size;) {
        size_t piece = MIN(size - done, size / PIECES + 1);
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes + done, piece));
        if (written < 0)
            return -1;
        if (doomed)
            raise(SIGKILL);
        done += written;
    }
    return 0;
}

static int write_with(int flags, char **paths)
{
    AUTO_CLOSE int fd = load(paths[0]) < 0 ? -1 : TEMP_FAILURE_RETRY(open(paths[1], flags, 0666));
    return fd < 0 || fill(fd) < 0 ? -1 : close(TAKE(fd, -1));
}

static int rename_unseen(const char *from, const char *to)
{
#ifdef SYS_rename
    long result = RAW_CALL(SYS_rename, from, to, 0, 0);
#else
    long result = RAW_CALL(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
#endif
    errno = (int)-result;
    return result < 0 ? -1 : 0;
}

static int do_unseen(char **paths)
{
    char temp[PATH_MAX];
    snprintf(temp, sizeof temp, "%.*s/.tmp%06x", (int)(strrchr(paths[1], '/') - paths[1]), paths[1],
             getpid());
    AUTO_CLOSE int fd =
        load(paths[0]) < 0 ? -1 : TEMP_FAILURE_RETRY(open(temp, O_RDWR | O_CREAT | O_EXCL, 0600));
    if (fd < 0 || ftruncate(fd, (off_t)size) < 0 || fill(fd) < 0 ||
        rename_unseen(temp, paths[1]) < 0)
        return -1;
    return close(TAKE(fd, -1));
}

static int do_symlink(char **paths)
{
    return symlink(paths[0], paths[1]);
}

static int do_write(char **paths)
{
    return write_with(O_WRONLY | O_CREAT | O_TRUNC, paths);
}

static int do_update(char **paths)
{
    return write_with(O_RDWR, paths);
}

static int do_stream(char **paths)
{
    FILE *file = load(paths[0]) < 0 ? NULL : fopen(paths[1], "wb");
    if (!file)
        return -1;
    for (size_t done = 0; done < size; done += size / PIECES + 1)
        fwrite(bytes + done, 1, MIN(size - done, size / PIECES + 1), file);
    fclose(file);
    return 0;
}

static int do_rename(char **paths)
{
    return rename(paths[0], paths[1]);
}

static int do_sync(char **paths)
{
    AUTO_CLOSE int fd = open(paths[0], O_RDONLY);
    return fd < 0 ? -1 : fsync(fd);
}

static int do_mkdir(char **paths)
{
    return mkdir(paths[0], 0777) < 0 && errno != EEXIST ? -1 : 0;
}

static int do_remove(char **paths)
{
    return remove(paths[0]) < 0 && errno != ENOENT ? -1 : 0;
}

static int do_list(char **paths)
{
    DIR *dir = opendir(paths[0]);
    while (dir && readdir(dir)) {
    }
    return dir ? closedir(dir) : -1;
}

static int do_say(char **words)
{
    int length = snprintf(bytes, sizeof bytes, "%s\n", words[0]);
    return write(STDOUT_FILENO, bytes, length) < 0 ? -1 : 0;
}

static int do_die(char **unused)
{
    (void)unused;
    doomed = true;
    return 0;
}

static int do_wait(char **unused)
{
    (void)unused;
    return read(STDIN_FILENO, bytes, 1) < 0 ? -1 : 0;
}

/* The step in a file of rig/layouts.py, which is no older than `last`; or -1. */
static long look_at(const char *path, long last, char *text)
{
    AUTO_FREE char *folder = strndup(path, strrchr(path, '/') - path);
    DIR *dir = opendir(folder);
    int listed = 0;
    for (struct dirent *each; dir && (each = readdir(dir));)
        listed += str_equal(each->d_name, strrchr(path, '/') + 1);
    struct stat status;
    if (!dir || closedir(dir) < 0 || listed != 1 || stat(path, &status) < 0)
        return -1;
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    bool whole =
        fd >= 0 && (size_t)status.st_size == size && read(fd, text, size + 1) == (ssize_t)size;
    const char *step = whole ? memmem(text, 99, "step\": \"", 8) : NULL;
    long number = step ? strtol(step + 8, NULL, 10) : -1;
    return number >= last ? number : -1;
}

static void *follow(void *path)
{
    AUTO_FREE char *text = malloc(size + 1);
    for (long last = 0; !poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0);) {
        errno = 0;
        if ((last = look_at(path, last, text)) < 0) {
            perror("saver: a wrong sight");
            exit(1);
        }
    }
    return NULL;
}

static int do_follow(char **paths)
{
    pthread_t other;
    if (load(paths[0]) < 0 || (errno = pthread_create(&other, NULL, follow, paths[0])))
        return -1;
    follow(paths[0]);
    return -pthread_join(other, NULL);
}

static const struct step {
    const char *name;
    int arguments;
    int (*run)(char **arguments);
} steps[] = {
    {"write", 2, do_write},     {"stream", 2, do_stream}, {"update", 2, do_update},
    {"rename", 2, do_rename},   {"sync", 1, do_sync},     {"mkdir", 1, do_mkdir},
    {"remove", 1, do_remove},   {"list", 1, do_list},     {"say", 1, do_say},
    {"wait", 1, do_wait},       {"die", 1, do_die},       {"unseen", 2, do_unseen},
    {"symlink", 2, do_symlink}, {"follow", 1, do_follow},
};

int main(int argc, char **argv)
{
    for (int at = 1; at < argc;) {
        const struct step *step = steps;
        while (step < steps + COUNT_OF(steps) && !str_equal(step->name, argv[at]))
            step++;
        if (step == steps + COUNT_OF(steps) || at + step->arguments >= argc) {
            fprintf(stderr, "saver: bad step '%s'\n", argv[at]);
            return 2;
        }
        if (step->run(argv + at + 1) < 0) {
            fprintf(stderr, "saver: %s %s: %s\n", step->name, argv[at + step->arguments],
                    strerror(errno));
            return 1;
        }
        at += 1 + step->arguments;
    }
    return 0;
}
