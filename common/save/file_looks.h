/* What a file of no known name looks like, by its first bytes and by the words around it. These
 * are the facts that discovery.h weighs. */
#pragma once

#include "sys/base.h"

#define LOOKS_SIZE_MIN 256 /* no model is smaller */

enum looks {
    LOOKS_ORDINARY,  /* a text, a small file, a database, media, a program */
    LOOKS_BINARY,    /* sizeable, and of no format that we know */
    LOOKS_CONTAINER, /* sizeable, and of a format that may hold a model or data */
    LOOKS_MODEL,
};

/* `name` is the one that the file has or will get. Less is sizeable if that speaks of a model. */
enum looks file_looks(int fd, const char *name);
enum looks file_looks_at(const char *path, const char *name);
/* Whether the words of the name, or of its folder, say cache, data or a run's output. */
bool path_says_data(const char *path);
