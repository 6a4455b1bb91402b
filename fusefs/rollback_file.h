/* The `rollback` file. Writing a REF runs `ckptsafe rollback`; reading gives what that last said,
 * since a failed write can carry no message. Thread-safe. */
#pragma once

#include "sys/containers/buf.h"

/* -EINVAL if the text is no REF, and -EIO if the rollback was refused or failed. */
int rollback_file_write(const char *dir, const char *text, size_t length);
int rollback_file_read(struct buf *text);
