/* Tells a program that passes bytes on from one that makes them. A file that fails the check is
 * then no failed save: it is what the source held. */
#pragma once

#include "sys/base.h"

/* Whether this program is a tool that copies, unpacks or downloads. No system call. */
bool copying_program_is_tool(void);
/* One of those that go on with a cut file from the size that they find. */
bool copying_program_is_downloader(void);
/* A shell, or the tool with which it asks for a size. */
bool copying_program_is_shell(void);

/* Remembers the last few paths that this thread has opened to read. No system call. */
void copying_note_read(const char *path);
bool copying_has_read(const char *path);

/* Whether the program is a tool, or the file open as `fd`, which is to be called `name`, has come
 * from a file or an archive that the program is reading. */
bool copying_made_file(int fd, const char *name);
