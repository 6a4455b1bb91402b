/* Opens and reads loose copies and packs. Anyone who can write to the store may have changed them,
 * so a file that is not regular, or that ends early, is damaged: -EBADMSG. */
#pragma once

#include "sys/base.h"

int stored_file_open(int dir, const char *name);
int stored_pack_open(int dir, const char *name);
int stored_file_read(int fd, void *bytes, size_t length, uint64_t offset);

/* Of two reasons why copies could not be read, the one to report. */
int error_to_report(int a, int b);
