#include "save/copying_tools.h"

#include "store/word_lists.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/source.h"
#include "sys/text.h"

#define DOWNLOADERS "curl wget wget2 aria2c sftp lftp"
#define TOOLS                                                                                   \
    "cp mv install dd cat head tail tee pv split rsync scp sftp-server git git-lfs tar bsdtar " \
    "cpio unzip 7z 7za gzip gunzip zcat pigz bzip2 bunzip2 xz unxz zstd unzstd lz4"
/* Fewer bytes than this may be just the format's own header. */
#define START_OF_PROOF (4 * KIB)
/* How far a reader's buffer may be ahead of the member that it has unpacked. */
#define READ_AHEAD (2 * MIB)

static __thread struct {
    char paths[4][256];
    unsigned count;
} reads __attribute__((tls_model("initial-exec")));

static bool program_among(const char *names)
{
    return word_among(names, program_invocation_short_name, strlen(program_invocation_short_name));
}

bool copying_program_is_tool(void)
{
    return program_among(TOOLS " " DOWNLOADERS);
}

bool copying_program_is_downloader(void)
{
    return program_among(DOWNLOADERS);
}

bool copying_program_is_shell(void)
{
    return program_among("sh bash dash zsh ksh stat");
}

void copying_note_read(const char *path)
{
    size_t size = strlen(path) + 1;
    if (size <= sizeof *reads.paths)
        memcpy(reads.paths[reads.count++ % COUNT_OF(reads.paths)], path, size);
}

bool copying_has_read(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(reads.paths); i++)
        if (str_equal(reads.paths[i], path))
            return true;
    return false;
}

struct copy {
    int fd;
    const char *name;
    struct stat status;
};

static bool has_bytes_of(const struct copy *copy, int from)
{
    struct stat status;
    if (fstat(from, &status) < 0 || !S_ISREG(status.st_mode) ||
        (status.st_ino == copy->status.st_ino && status.st_dev == copy->status.st_dev) ||
        (status.st_size != copy->status.st_size && (uint64_t)copy->status.st_size < START_OF_PROOF))
        return false;
    struct source whole = source_of_fd(from, status.st_size),
                  part = source_of_fd(copy->fd, copy->status.st_size);
    return source_starts_with(&whole, &part) == 1;
}

/* In a tar or a zip, a member's name comes just before its bytes. */
static bool has_just_passed_name(const struct copy *copy, int archive)
{
    const size_t block = 64 * KIB, length = strlen(copy->name);
    AUTO_FREE char *bytes = malloc(block + length);
    off_t end = lseek(archive, 0, SEEK_CUR);
    for (off_t at = MAX(0, end - copy->status.st_size - (off_t)READ_AHEAD); bytes && at < end;
         at += (off_t)block) {
        ssize_t got = file_read_upto(archive, bytes, block + length, at);
        if (got > 0 && memmem(bytes, got, copy->name, length))
            return true;
    }
    return false;
}

static bool is_unpacked_from(const struct copy *copy, int from)
{
    AUTO_FREE char *path = NULL;
    if (path_of_fd(from, &path) < 0)
        return false;
    const char *name = path_base(path), *dot = strrchr(name, '.');
    if (dot && word_among("gz bz2 xz zst lz4", dot + 1, strlen(dot + 1)))
        return strstr(name, ".tar.") || str_starts(name, copy->name);
    return str_ends(name, ".tgz") ||
           ((str_ends(name, ".tar") || str_ends(name, ".zip")) && has_just_passed_name(copy, from));
}

static bool source_is_open(const struct copy *copy)
{
    AUTO_STRINGS strings numbers = {0};
    dir_list_at(AT_FDCWD, "/proc/self/fd", &numbers);
    VEC_EACH (number, &numbers) {
        uint64_t fd;
        if (text_parse_count(*number, &fd) && (fcntl((int)fd, F_GETFL) & O_ACCMODE) == O_RDONLY &&
            (has_bytes_of(copy, (int)fd) || is_unpacked_from(copy, (int)fd)))
            return true;
    }
    return false;
}

static bool source_was_read(const struct copy *copy)
{
    for (size_t i = 0; i < COUNT_OF(reads.paths); i++) {
        struct stat status;
        if (stat(reads.paths[i], &status) < 0 || !S_ISREG(status.st_mode) ||
            status.st_size < copy->status.st_size)
            continue;
        AUTO_CLOSE int from = file_open_at(AT_FDCWD, reads.paths[i], O_RDONLY | O_NONBLOCK, 0);
        if (has_bytes_of(copy, from))
            return true;
    }
    return false;
}

bool copying_made_file(int fd, const char *name)
{
    struct copy copy = {fd, .name = name};
    return copying_program_is_tool() ||
           (fstat(fd, &copy.status) == 0 && (source_is_open(&copy) || source_was_read(&copy)));
}
