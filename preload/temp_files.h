/* The temp files of Rust's tempfile crate, as safetensors writes them: sized first, filled, renamed
 * by a system call that no wrapper sees, and only then closed. The last byte is our last chance to
 * make one durable before it has its name. For use inside a guard. */
#pragma once

#include "preload/open_file.h"

bool temp_file_is_renamed_unseen(const char *name);
/* After each write. Fails only if the file is whole and cannot be synced. */
int temp_file_written(struct open_file *file, int fd);
/* `now` is where the file was at its last close, or NULL. */
void temp_file_closed(struct open_file *file, const char *now);
