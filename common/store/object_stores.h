/* Some mounts of object stores, such as Mountpoint for Amazon S3, can only upload a whole file.
 * With no rename, and no way to read or add to a file that is being written, nothing can be staged,
 * checked or logged there, so saves go through untouched. */
#pragma once

#include "sys/base.h"

/* Whether the directory is on such a mount, which is said once. It tries that out on FUSE, once
 * for each mount. */
bool object_store_holds(const char *dir);
