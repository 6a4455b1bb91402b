#include "report/page/page_file.h"

#include "formats/format.h"
#include "report/output_file.h"
#include "report/page/page_html.h"
#include "store/names.h"
#include "store/problem.h"
#include "sys/path.h"

/* A resume would read a page that had a checkpoint's name, even where there was none before. */
static bool is_checkpoint(const struct history *history, const char *path, int fd, uint64_t size)
{
    const char *inside = path_below(history->store.dir_path, path);
    struct source source = source_of_fd(fd, size);
    return name_classify(path_base(path)) >= NAME_COMPANION ||
           (inside && history_track(history, inside)) || (fd >= 0 && format_recognise(&source));
}

int page_file_place(const struct history *history, const char *typed, bool force, char **path,
                    struct buf *why)
{
    int result = path_resolve(AT_FDCWD, typed, true, path);
    struct stat status = {0};
    AUTO_CLOSE int fd = result < 0 ? result : file_open_regular(AT_FDCWD, *path, &status);
    if (fd == -EINVAL || fd == -EISDIR) {
        problem_say(why, "'%s' is not a regular file", typed);
        return problem_hint(why, "name a file such as report.html, or use -o - for stdout");
    }
    if (result < 0 || (fd < 0 && fd != -ENOENT))
        return problem_with(why, fd, "cannot write '%s'", typed);
    bool is_page = fd >= 0 && page_html_recognise(fd);
    if (path_below(history->store.path, *path) || strstr(*path, "/" STORE_NAME "/") ||
        (!is_page && is_checkpoint(history, *path, fd, status.st_size))) {
        problem_say(why, "'%s' is the place of a checkpoint or of its history", typed);
        return problem_hint(why, "name a file such as report.html");
    }
    if (!force && status.st_size && !is_page) {
        problem_say(why, "'%s' exists, and is no earlier report", typed);
        return problem_hint(why, "choose another name, or replace it with --force");
    }
    return 0;
}

static int fill(int fd, void *context)
{
    const struct buf *page = context;
    TRY(file_write_all(fd, page->data, page->length));
    return file_sync(fd);
}

int page_file_write(const char *path, const struct buf *page)
{
    return output_file_write(path, 0666, fill, (void *)page);
}
