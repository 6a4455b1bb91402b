/* The handlers of the kernel's requests, which libfuse calls from many threads. An inode number is
 * the address of a node (nodes.h). Only the file `rollback` can be written. */
#pragma once

#define FUSE_USE_VERSION 31
#include <fuse_lowlevel.h>

extern const struct fuse_lowlevel_ops OPERATIONS;
