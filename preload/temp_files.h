/* The temp files of Rust's tempfile crate, as safetensors writes them: sized first, filled, renamed
 * by a system call that no wrapper sees, and only then closed. The last byte is our last chance to
 * make one durable before it has its name. For use inside a guard. */
#pragma once

#include "preload/file_table.h"

bool temp_is_renamed_unseen(const char *name);
/* After each write. Fails only if the file is whole and cannot be synced. */
int temp_written(struct handle *handle, int fd);
/* `now` is where the file was at its last close, or NULL. */
void temp_closed(struct handle *handle, const char *now);
