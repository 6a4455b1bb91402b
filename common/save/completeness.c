#include "save/completeness.h"

#include "store/place.h"
#include "sys/file.h"
#include "sys/notice.h"
#include "sys/path.h"

struct check completeness_check(int fd, const char *name)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return (struct check){0};
    struct source source = source_of_fd(fd, status.st_size);
    return format_check(&source, name);
}

static bool is_start_of(int part, int whole)
{
    struct stat a, b;
    if (fstat(part, &a) < 0 || fstat(whole, &b) < 0 || a.st_size >= b.st_size)
        return false;
    struct source start = source_of_fd(part, a.st_size), all = source_of_fd(whole, b.st_size);
    return source_starts_with(&all, &start) == 1;
}

const char *completeness_objection(int fd, const char *target)
{
    struct check check = completeness_check(fd, path_base(target));
    if (check.verdict == VERDICT_INCOMPLETE && !check.left_open)
        return check.reason;
    bool doubtful = check.doubtful || check.left_open;
    if (!doubtful && !(check.format && check.verdict == VERDICT_UNKNOWN))
        return NULL;
    AUTO_CLOSE int old = file_open_regular(AT_FDCWD, target, NULL);
    if (old < 0 || !file_is_known_format(old))
        return NULL;
    /* Where the structure proves nothing either way, the file that it would replace still can. */
    if (!doubtful)
        return is_start_of(fd, old) ? "it is a cut copy of the earlier file" : NULL;
    return check.reason ? check.reason : "it is empty or cut short";
}

bool check_shows_cut(struct check check)
{
    return check.doubtful || (check.verdict == VERDICT_INCOMPLETE && !check.left_open);
}

bool completeness_is_good_file(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, NULL);
    if (fd < 0)
        return fd != -ENOENT;
    return !check_shows_cut(completeness_check(fd, path_base(path)));
}

void completeness_warn(const char *path, const char *reason)
{
    notice(NOTICE_WARNING, "'%s' is incomplete: %s. It is kept, as no good file had that name",
           path, reason);
}
