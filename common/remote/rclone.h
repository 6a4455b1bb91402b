/* The installed rclone, which does all the talking to a remote. Paths are relative to the top of
 * the remote, and to the local folder. `why` is as in problem.h. */
#pragma once

#include "store/problem.h"
#include "sys/containers/vec.h"

struct remote_file {
    char *path;
    uint64_t size;
};

/* Sorted by path. */
typedef VEC(struct remote_file) remote_files;

void remote_files_free(remote_files *files);
const struct remote_file *remote_files_find(const remote_files *files, const char *path);

/* Replaces `files` by those in the remote's packs/ and history/, and by the format file of
 * a store. A missing remote has none. */
int rclone_list(const char *remote, remote_files *files, struct buf *why);
/* Passes over what is there already, and what has vanished. With `private`, new files are their
 * owner's alone where the target has modes. */
int rclone_copy(const char *from, const char *to, const strings *paths, bool private,
                struct buf *why);
int rclone_delete(const char *remote, const strings *paths, struct buf *why);
