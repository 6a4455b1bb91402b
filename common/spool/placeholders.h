/* safetensors renames its temp file by a system call that no wrapper sees, so that file must be in
 * the real folder. While its bytes go to the spool, it holds a line of ours: the placeholder. The
 * rename puts that over the target, whose name we learn only then. So each file that could be the
 * target gets a hidden second name first, and the target is put back straight afterwards.
 *
 * `temp` is the temp file's absolute path, and `tag` that of its entry. */
#pragma once

#include "store/log/writer_id.h"
#include "store/stamp.h"

int placeholder_write(int fd, const struct event_tag *tag);
/* Whether the file is anyone's placeholder. */
bool placeholder_is_at(int dir, const char *name, const struct stamp *stamp);

/* Before the rename. -E2BIG if the folder has too many files. */
int placeholder_keep_rivals(const char *temp, const struct event_tag *tag);

struct placeholder_fate {
    char *path; /* that it had been given; NULL if it has been deleted */
    uint32_t mode;
};

/* Undoes the rename durably if there was one, and removes the second names. A placeholder that is
 * still at `temp` stays. It may be done again, by any process. Free `fate->path`. */
int placeholder_undo(const char *temp, const struct event_tag *tag, struct placeholder_fate *fate);
