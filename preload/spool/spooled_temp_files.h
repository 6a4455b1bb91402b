/* The temp files of temp_files.h, with a spool. One goes there once it has been given its size, and
 * leaves a placeholder to be renamed (spool/placeholders.h). For use inside a guard, on a file that
 * is locked. */
#pragma once

#include "preload/open_file.h"
#include "spool/entry.h"

/* For a file in the state TEMP, before it is given its size. It may become SPOOLED. */
void spooled_temp_file_begin(struct open_file *file, int fd, uint64_t size);
/* After each write. At the last byte it readies the folder for the rename, or goes direct. */
void spooled_temp_file_written(struct open_file *file);
/* At the last close, instead of spooled_file_finish(). */
int spooled_temp_file_finish(struct open_file *file, int reader);

static inline bool spooled_file_has_placeholder(const struct open_file *file)
{
    return file->state == OPEN_SPOOLED && (file->spooled.flags & SPOOLED_PLACEHOLDER);
}
