#include "report/page/page_file.h"

#include "formats/format.h"
#include "report/page/page_html.h"
#include "store/log/writer_id.h"
#include "store/names.h"
#include "store/problem.h"
#include "sys/path.h"

#include <stdio.h>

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

static int fill_and_name(int folder, const char *staged, int fd, const char *name,
                         const struct buf *page)
{
    TRY(file_write_all(fd, page->data, page->length));
    TRY(file_sync(fd));
    return sys_result(renameat(folder, staged, folder, name));
}

int page_file_write(const char *path, const struct buf *page)
{
    AUTO_FREE char *above = path_folder(path);
    AUTO_FREE char *staged =
        str_format(STAGED_PREFIX "%s", event_tag(writer_id_new().text, 1).text);
    AUTO_CLOSE int folder = above && staged ? dir_open_at(AT_FDCWD, above) : -ENOMEM;
    TRY(folder);
    AUTO_CLOSE int fd = file_open_at(folder, staged, O_WRONLY | O_CREAT | O_EXCL, 0666);
    TRY(fd);
    int result = fill_and_name(folder, staged, fd, path_base(path), page);
    if (result < 0)
        unlinkat(folder, staged, 0);
    return result < 0 ? result : file_sync(folder);
}
