/* Reading a file that the host program may have locked. Closing any descriptor of a file releases
 * the record locks that the process holds on it, so such a file is read through the program's own.
 */
#pragma once

#include "sys/base.h"

struct peek {
    int fd; /* or an error. It is for reads at an offset, which fail if it is open only to write. */
    bool borrowed;
};

/* The program is about to set a record lock through `fd`. This makes no system call. */
void peek_note_lock(int fd);
/* As file_open_regular(). */
struct peek peek_open(const char *path);
void peek_close(const struct peek *peek);
#define AUTO_PEEK CLEANUP(peek_close)
