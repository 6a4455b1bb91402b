#include "remote/rclone.h"

#include "remote/rclone_variables.h"
#include "sys/command.h"
#include "sys/file.h"
#include "sys/text.h"

#include <sys/mman.h>

#define RCLONE_NO_FOLDER 3

void remote_files_free(remote_files *files)
{
    VEC_EACH (file, files)
        free(file->path);
    VEC_FREE(files);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct remote_file *)a)->path, ((const struct remote_file *)b)->path);
}

const struct remote_file *remote_files_find(const remote_files *files, const char *path)
{
    const struct remote_file key = {.path = (char *)path};
    return files->count ? bsearch(&key, files->items, files->count, sizeof key, compare_paths)
                        : NULL;
}

/* The last line that rclone wrote sums up what went wrong. */
static int explain_status(int status, int errors, const char *doing, struct buf *why)
{
    if (status == -ENOENT) {
        problem_say(why, "rclone is not installed");
        return problem_hint(why, "sudo apt-get install rclone, or see https://rclone.org/install/");
    }
    if (status <= 0)
        return status ? problem_with(why, status, "cannot run rclone") : 0;
    AUTO_BUF struct buf text = {0};
    file_load_fd(errors, 0, 64 * MIB, &text);
    while (str_ends(buf_text(&text), "\n"))
        buf_truncate(&text, text.length - 1);
    const char *last = strrchr(buf_text(&text), '\n');
    problem_say(why, "rclone could not %s (exit status %d): %s", doing, status,
                last ? last + 1 : buf_text(&text));
    return problem_hint(
        why, "check the remote with `rclone lsf`; the same command then goes on where it stopped");
}

static int scratch_file(void)
{
    return sys_result(memfd_create("rclone", MFD_CLOEXEC));
}

/* Returns as command_run() does. */
static int run_rclone(const char *const argv[], const int streams[3])
{
    AUTO_VEC rclone_variables variables = {0};
    TRY(rclone_variables_choose(&variables));
    return command_run_with(variables.items, argv, streams);
}

static int parse_listing(int listing, remote_files *files)
{
    AUTO_BUF struct buf text = {0};
    TRY(file_load_fd(listing, 0, GIB, &text));
    char *rest = text.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *size = strsep(&line, ";");
        struct remote_file file;
        if (!line || !text_parse_count(size, &file.size))
            continue;
        TRY(VEC_RESERVE(files, files->count + 1));
        if (!(file.path = strdup(line)))
            return -ENOMEM;
        files->items[files->count++] = file;
    }
    VEC_SORT(files, compare_paths);
    return 0;
}

int rclone_list(const char *remote, remote_files *files, struct buf *why)
{
    AUTO_CLOSE int listing = scratch_file(), errors = scratch_file();
    const char *argv[] = {"rclone",
                          "lsf",
                          "-q",
                          "-R",
                          "--files-only",
                          "--format=sp",
                          "--include=/packs/*",
                          "--include=/history/*",
                          "--include=/format",
                          "--",
                          remote,
                          NULL};
    remote_files_free(files);
    int status =
        listing < 0 || errors < 0 ? -EMFILE : run_rclone(argv, (int[]){-1, listing, errors});
    if (status != 0)
        return status == RCLONE_NO_FOLDER ? 0
                                          : explain_status(status, errors, "list the remote", why);
    int result = parse_listing(listing, files);
    return result < 0 ? problem_with(why, result, "cannot read rclone's listing") : 0;
}

/* Runs a command that takes the paths on its stdin. Its stdout can only be progress. */
static int run_with_paths(const char *const argv[], const strings *paths, const char *doing,
                          struct buf *why)
{
    if (!paths->count)
        return 0;
    AUTO_CLOSE int input = scratch_file(), errors = scratch_file();
    AUTO_BUF struct buf list = {0};
    VEC_EACH (path, paths)
        buf_printf(&list, "%s\n", *path);
    int status = input < 0 || errors < 0 ? -EMFILE : list.error;
    if (status == 0 && (status = file_write_exact(input, list.data, list.length, 0)) == 0)
        status = run_rclone(argv, (int[]){input, STDERR_FILENO, errors});
    return explain_status(status, errors, doing, why);
}

int rclone_copy(const char *from, const char *to, const strings *paths, bool private,
                struct buf *why)
{
    /* With several streams, a cut copy could have its full size and holes in it. */
    const char *progress = isatty(STDERR_FILENO) ? "--progress" : "--progress=false";
    const char *argv[] = {"rclone",
                          "copy",
                          "-q",
                          "--checksum",
                          "--multi-thread-streams=0",
                          "--no-traverse",
                          "--files-from-raw=-",
                          progress,
                          "--stats-one-line",
                          "--",
                          from,
                          to,
                          NULL};
    mode_t mask = umask(0077);
    if (!private)
        umask(mask);
    int status = run_with_paths(argv, paths, "copy", why);
    umask(mask);
    return status;
}

int rclone_delete(const char *remote, const strings *paths, struct buf *why)
{
    const char *argv[] = {"rclone", "delete", "-q", "--files-from-raw=-", "--", remote, NULL};
    return run_with_paths(argv, paths, "delete what is no longer needed", why);
}
