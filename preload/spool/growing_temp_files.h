/* A temp file that nothing shows to be a checkpoint's, on a filesystem that is not local. It may as
 * well be for other hosts to meet in, so it starts as a real file, and moves to the spool only once
 * it has grown big. For use inside a guard, on a file in the state TEMP that is locked. */
#pragma once

#include "preload/open_file.h"

/* Before `bytes` are written through `fd`. The file may become SPOOLED. */
void growing_temp_file_will_write(struct open_file *file, int fd, uint64_t bytes);
