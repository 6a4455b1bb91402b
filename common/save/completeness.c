#include "save/completeness.h"

#include "store/place.h"
#include "sys/file.h"
#include "sys/notice.h"
#include "sys/path.h"

/* Fewer bytes of an unknown format may be just its header. */
#define START_WORTH_A_WARNING (4 * KIB)

static compressed_listener *listener;

void completeness_listen(compressed_listener *new_listener)
{
    listener = new_listener;
}

struct check completeness_check(int fd, const char *name)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return (struct check){0};
    struct source source = source_of_fd(fd, status.st_size);
    return format_check(&source, name);
}

static bool is_proven_cut(struct check check)
{
    return check.verdict == VERDICT_INCOMPLETE && !check.left_open;
}

bool check_shows_cut(struct check check)
{
    return check.doubtful || is_proven_cut(check);
}

bool completeness_is_in_question(struct check check)
{
    return check.verdict == VERDICT_INCOMPLETE || check.doubtful ||
           check.last_part == LAST_PART_MISSING;
}

const char *completeness_compare(struct check fresh, struct check old)
{
    if (is_proven_cut(fresh))
        return fresh.reason;
    if ((fresh.doubtful || fresh.left_open) && old.format)
        return fresh.reason ? fresh.reason : "it is empty or cut short";
    if (fresh.last_part == LAST_PART_MISSING && old.last_part == LAST_PART_PRESENT)
        return "it lacks the end that the earlier file has";
    return NULL;
}

static bool is_start_of(int part, int whole)
{
    struct stat a, b;
    if (fstat(part, &a) < 0 || fstat(whole, &b) < 0 || a.st_size >= b.st_size)
        return false;
    struct source start = source_of_fd(part, a.st_size), all = source_of_fd(whole, b.st_size);
    return source_starts_with(&all, &start) == 1;
}

static const char *objection_of_decoder(int fd, const char *target)
{
    AUTO_FREE char *path = NULL;
    int answer = listener && path_of_fd(fd, &path) == 0 ? listener(path, target) : -ENOENT;
    if (answer == COMPRESSED_CUT)
        return "what it holds compressed is cut short";
    if (answer != COMPRESSED_PASSES)
        notice_once(target, "'%s' is compressed, and was not checked: %s", target,
                    answer == COMPRESSED_UNCHECKED ? "it cannot be decoded"
                                                   : "the ckptsafe command could not be run");
    return NULL;
}

static const char *objection_to(struct check check, int fd, const char *target)
{
    if (is_proven_cut(check))
        return check.reason;
    bool in_question = completeness_is_in_question(check);
    if (!in_question && !(check.format && check.verdict == VERDICT_UNKNOWN))
        return NULL;
    AUTO_CLOSE int old = file_open_regular(AT_FDCWD, target, NULL);
    if (old < 0)
        return NULL;
    if (check.compression)
        return completeness_is_good_file(target) ? objection_of_decoder(fd, target) : NULL;
    if (in_question)
        return completeness_compare(check, completeness_check(old, path_base(target)));
    /* Where the structure proves nothing either way, the file that it would replace still can. */
    bool is_cut_copy = file_is_known_format(old) && is_start_of(fd, old);
    return is_cut_copy ? "it is a cut copy of the earlier file" : NULL;
}

/* Text that loses its last lines is ordinary. So is a raw array that loses its last rows, which is
 * why this is no objection. */
static void warn_of_cut_copy(int fd, const char *target)
{
    char start[START_WORTH_A_WARNING];
    struct stat fresh, earlier;
    if (fstat(fd, &fresh) < 0 || (size_t)fresh.st_size < sizeof start)
        return;
    AUTO_CLOSE int old = file_open_regular(AT_FDCWD, target, &earlier);
    if (old >= 0 && fresh.st_size < earlier.st_size &&
        file_read_exact(fd, start, sizeof start, 0) == 0 && memchr(start, 0, sizeof start) &&
        is_start_of(fd, old))
        notice(NOTICE_WARNING,
               "'%s' may be cut short: it is just the start of the file that it replaces. History "
               "has that one",
               target);
}

const char *completeness_objection(int fd, const char *target)
{
    struct check check = completeness_check(fd, path_base(target));
    if (!check.format && !check.doubtful)
        warn_of_cut_copy(fd, target);
    return objection_to(check, fd, target);
}

bool completeness_allows_now(int fd, const char *target)
{
    struct check check = completeness_check(fd, path_base(target));
    return check.verdict != VERDICT_INCOMPLETE && !check.doubtful &&
           !objection_to(check, fd, target);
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
