#include "cli/file_argument.h"

#include "cli/history_lookup.h"
#include "ledger/refs.h"

#include <strings.h>

static int open_on_disk(const struct invocation *call, const char *name)
{
    int fd = file_open_at(AT_FDCWD, name, O_RDONLY | O_NONBLOCK, 0);
    if (fd != -ENOENT)
        return fd;
    AUTO_CLOSE int dir = file_open_at(AT_FDCWD, call->dir, O_PATH | O_DIRECTORY, 0);
    return dir < 0 ? fd : file_open_at(dir, name, O_RDONLY | O_NONBLOCK, 0);
}

/* best:val_loss, as against best:model.pt. */
static bool is_best_by_metric(const struct invocation *call, struct history **history,
                              const char *text)
{
    AUTO_BUF struct buf why = {0};
    if (strncasecmp(text, "best:", strlen("best:")) != 0)
        return false;
    if (!*history && lookup_experiment(call->dir, history, &why) < 0)
        history_cleanup(history);
    return *history && !text[ref_length(*history, text)];
}

bool file_argument_is_file(const struct invocation *call, struct history **history,
                           const char *text)
{
    struct stat status;
    AUTO_CLOSE int fd = open_on_disk(call, text);
    /* A step folder such as "12" must not hide the version of that name. */
    if (fd >= 0 && fstat(fd, &status) == 0)
        return !S_ISDIR(status.st_mode) || strchr(text, '/');
    return fd != -ENOENT || (strpbrk(text, ":/") && !is_best_by_metric(call, history, text));
}

int file_argument_open(const struct invocation *call, struct history **history, const char *text,
                       struct checkpoint_file *file)
{
    int fd = open_on_disk(call, text);
    if (fd != -ENOENT || !strchr(text, ':'))
        return checkpoint_file_of_fd(fd, text, file, call->why);
    if (!*history)
        TRY(lookup_experiment(call->dir, history, call->why));
    size_t length = ref_length(*history, text);
    AUTO_FREE char *ref = strndup(text, length);
    struct version *version;
    if (!ref)
        return problem_with(call->why, -ENOMEM, "cannot open '%s'", text);
    if (!text[length])
        return invocation_refuse(call, "'%s' is a version: name a file in it as REF:PATH", text);
    TRY(lookup_version(*history, ref, &version, call->why));
    return checkpoint_file_of_version(*history, version->number, text + length + 1, file,
                                      call->why);
}
