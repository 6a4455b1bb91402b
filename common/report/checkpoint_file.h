/* A file that is opened to be looked into, from the disk or from history, with what it holds. One
 * starts zeroed, must not move once it is open, and is freed even after a failure. `why` is as in
 * problem.h. */
#pragma once

#include "ledger/history.h"
#include "store/problem.h"

struct checkpoint_file {
    const char *path;
    const struct entry *entry;   /* NULL for a file on the disk */
    const struct source *source; /* NULL once it is closed */
    struct contents contents;
    struct source on_disk;
    struct content_reader *object;
};

/* Takes over `fd`, which may also be the error of opening `path`. */
int checkpoint_file_of_fd(int fd, const char *path, struct checkpoint_file *file, struct buf *why);
/* Of a file whose optimizer state was dropped, it lists the tensors that are left. */
int checkpoint_file_of_entry(struct history *history, const struct entry *entry,
                             struct checkpoint_file *file, struct buf *why);
/* `typed` is a path as the user gave it. Symlinks such as last.ckpt lead where they did then. */
int checkpoint_file_of_version(struct history *history, uint32_t version, const char *typed,
                               struct checkpoint_file *file, struct buf *why);
/* Keeps its contents. */
void checkpoint_file_close(struct checkpoint_file *file);
void checkpoint_file_free(struct checkpoint_file *file);
