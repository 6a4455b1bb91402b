/* Bytes that can be read at any offset: a file, memory, or a stored content. */
#pragma once

#include "sys/base.h"

struct source {
    /* Fills `bytes` or fails. Called only for ranges within `size`. */
    int (*read)(const struct source *source, void *bytes, size_t length, uint64_t offset);
    uint64_t size;
    void *context;
    int fd;
};

/* Neither takes ownership. */
struct source source_of_fd(int fd, uint64_t size);
struct source source_of_memory(const void *bytes, size_t size);

/* -ENODATA if the range is not all within the source. */
int source_read(const struct source *source, void *bytes, size_t length, uint64_t offset);
/* Whether `whole` starts with all of `part`: 1 or 0. */
int source_starts_with(const struct source *whole, const struct source *part);
