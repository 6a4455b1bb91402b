#include "save/compressed_save.h"

#include "formats/compressed/decoded_check.h"
#include "sys/file.h"
#include "sys/path.h"

static int check_through(const char *path, const char *name, struct check *check)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, &status);
    TRY(fd);
    struct source source = source_of_fd(fd, status.st_size);
    *check = format_check(&source, name);
    if (!check->compression)
        return 0;
    CLEANUP(decoded_source_free) struct decoded_source content = {0};
    TRY(decoded_check(&source, name, &content, check));
    /* An empty content is no loss where the earlier one was nothing known. */
    if (str_equal(check->format, check->compression))
        check->format = NULL;
    return 0;
}

enum compressed_answer compressed_save_check(const char *path, const char *target)
{
    struct check fresh, old;
    if (check_through(path, path_base(target), &fresh) < 0)
        return COMPRESSED_UNCHECKED;
    if (!completeness_is_in_question(fresh))
        return COMPRESSED_PASSES;
    if (check_through(target, path_base(target), &old) < 0)
        old = (struct check){0};
    bool has_loss = !check_shows_cut(old) && completeness_compare(fresh, old);
    return has_loss ? COMPRESSED_CUT : COMPRESSED_PASSES;
}
