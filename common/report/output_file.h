/* A file that a command makes for the user, which gets its name only once it is whole and durable.
 */
#pragma once

#include "sys/base.h"

/* `fill` writes and syncs the file. If anything fails, `path` stays as it was. */
int output_file_write(const char *path, mode_t mode, int (*fill)(int fd, void *context),
                      void *context);
