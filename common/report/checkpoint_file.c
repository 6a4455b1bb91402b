#include "report/checkpoint_file.h"

#include "fold/history_access.h"
#include "ledger/dropped_state.h"
#include "objects/content_reader.h"
#include "sys/path.h"

#define LINKS_MAX 8

static int list_contents(struct checkpoint_file *file, struct buf *why)
{
    int result = contents_read(file->source, path_base(file->path), &file->contents);
    return result < 0 ? problem_with(why, result, "cannot read '%s'", file->path) : 0;
}

int checkpoint_file_of_fd(int fd, const char *path, struct checkpoint_file *file, struct buf *why)
{
    AUTO_CLOSE int owned = fd;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return problem_with(why, fd < 0 ? fd : last_error(), "cannot open '%s'", path);
    if (!S_ISREG(status.st_mode))
        return problem_say(why, "'%s' is not a regular file", path);
    file->path = path;
    file->on_disk = source_of_fd(TAKE(owned, -1), status.st_size);
    file->source = &file->on_disk;
    return list_contents(file, why);
}

int checkpoint_file_of_entry(struct history *history, const struct entry *entry,
                             struct checkpoint_file *file, struct buf *why)
{
    file->path = entry->track->path;
    file->entry = entry;
    if (!entry_stored_content(entry))
        return entry_refuse_dropped(entry, entry->version, why);
    int result = content_reader_open(history->objects, *entry_stored_content(entry), &file->object);
    if (result < 0) {
        problem_with(why, result, "cannot read '%s' of v%u", file->path, entry->version);
        return problem_hint(why, "'ckptsafe verify' tells which versions are damaged");
    }
    file->source = content_reader_source(file->object);
    TRY(list_contents(file, why));
    entry_unlist_dropped(entry, &file->contents);
    return 0;
}

static const struct entry *follow_symlinks(const struct history *history, const char *path,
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

int checkpoint_file_of_version(struct history *history, uint32_t version, const char *typed,
                               struct checkpoint_file *file, struct buf *why)
{
    AUTO_FREE char *path = history_access_path(history, typed);
    const struct entry *entry = follow_symlinks(history, path, version);
    if (entry)
        return checkpoint_file_of_entry(history, entry, file, why);
    problem_say(why, "v%u has no file '%s'", version, typed);
    return problem_hint(why, "'ckptsafe show v%u' lists its files", version);
}

void checkpoint_file_close(struct checkpoint_file *file)
{
    if (file->object)
        content_reader_close(TAKE(file->object, NULL));
    else if (file->source)
        close(file->on_disk.fd);
    file->source = NULL;
}

void checkpoint_file_free(struct checkpoint_file *file)
{
    checkpoint_file_close(file);
    contents_free(&file->contents);
}
