#include "cli/file_argument.h"

#include "sys/path.h"

#include <inttypes.h>
#include <stdio.h>

#define LINKS_MAX 8

/* A relative name is looked for here, and then in the directory of -C. */
static int open_on_disk(const struct invocation *call, const char *name)
{
    int fd = file_open_at(AT_FDCWD, name, O_RDONLY | O_NONBLOCK, 0);
    if (fd != -ENOENT)
        return fd;
    AUTO_CLOSE int dir = file_open_at(AT_FDCWD, call->dir, O_PATH | O_DIRECTORY, 0);
    return dir < 0 ? fd : file_open_at(dir, name, O_RDONLY | O_NONBLOCK, 0);
}

bool operand_is_file(const struct invocation *call, const char *text)
{
    struct stat status;
    AUTO_CLOSE int fd = open_on_disk(call, text);
    /* A step folder such as "12" must not hide the version of that name. */
    if (fd >= 0 && fstat(fd, &status) == 0)
        return !S_ISDIR(status.st_mode) || strchr(text, '/');
    return fd != -ENOENT || strpbrk(text, ":/");
}

static int list(struct operand *operand)
{
    int result = format_contents(operand->source, path_base(operand->path), &operand->contents);
    return result < 0 ? fail_with(result, "cannot read '%s'", operand->path) : EXIT_FINE;
}

int operand_open_entry(struct history *history, const struct entry *entry, struct operand *operand)
{
    operand->path = entry->track->path;
    int result = object_open(history->objects, entry->hash, &operand->object);
    if (result < 0) {
        fail_with(result, "cannot read '%s' of v%" PRIu32, operand->path, entry->version);
        return hint("'ckptsafe verify' tells which versions are damaged");
    }
    operand->source = object_source(operand->object);
    return list(operand);
}

/* Follows symlinks such as last.ckpt, as they were in that version. */
static const struct entry *file_at(const struct history *history, const char *path,
                                   uint32_t version)
{
    const struct entry *entry = track_at(history_track(history, path), version);
    for (int links = 0; entry && entry->type == ENTRY_SYMLINK && links < LINKS_MAX; links++) {
        path = entry->track->path;
        const char *inside = path_below(history->store.dir_path, entry->link);
        AUTO_FREE char *target =
            str_format("%.*s%s", (int)(path_base(path) - path), path, entry->link);
        entry = target ? track_at(history_track(history, inside ? inside : target), version) : NULL;
    }
    return entry && entry->type == ENTRY_FILE ? entry : NULL;
}

static int open_in_history(const struct invocation *call, struct history **history,
                           const char *text, struct operand *operand)
{
    const char *path = strchr(text, ':') + 1;
    AUTO_FREE char *ref = strndup(text, path - 1 - text);
    struct version *version;
    int status = ref ? EXIT_FINE : fail_with(-ENOMEM, "cannot open '%s'", text);
    if (!status && !*history)
        status = open_experiment(call->dir, history);
    if (status || (status = find_version(*history, ref, &version)))
        return status;
    AUTO_FREE char *known = path_in_history(*history, path);
    const struct entry *entry = file_at(*history, known, version->number);
    if (entry)
        return operand_open_entry(*history, entry, operand);
    fail("v%" PRIu32 " has no file '%s'", version->number, path);
    return hint("'ckptsafe show v%" PRIu32 "' lists its files", version->number);
}

int operand_open(const struct invocation *call, struct history **history, const char *text,
                 struct operand *operand)
{
    struct stat status;
    AUTO_CLOSE int fd = open_on_disk(call, text);
    if (fd == -ENOENT && strchr(text, ':'))
        return open_in_history(call, history, text, operand);
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_with(fd < 0 ? fd : last_error(), "cannot open '%s'", text);
    if (!S_ISREG(status.st_mode))
        return fail("'%s' is not a regular file", text);
    operand->path = text;
    operand->file = source_of_fd(TAKE(fd, -1), status.st_size);
    operand->source = &operand->file;
    return list(operand);
}

void operand_release(struct operand *operand)
{
    if (operand->object)
        object_close(TAKE(operand->object, NULL));
    else if (operand->source)
        close(operand->file.fd);
    operand->source = NULL;
}

void operand_free(struct operand *operand)
{
    operand_release(operand);
    contents_free(&operand->contents);
}

json_t *tensor_json(const struct tensor *tensor)
{
    json_t *shape = json_array();
    for (unsigned i = 0; i < tensor->rank; i++)
        json_array_append_new(shape, json_figure((double)tensor->shape[i]));
    return json_pack("{so ss so}", "name", json_text(tensor->name), "dtype",
                     dtype_name(tensor->dtype), "shape", shape);
}

struct shape_text tensor_shape_text(const struct tensor *tensor)
{
    struct shape_text shape = {"["};
    size_t length = 1;
    for (unsigned i = 0; i < tensor->rank; i++)
        length += snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRIu64,
                           i ? ", " : "", tensor->shape[i]);
    shape.text[length] = ']';
    return shape;
}
