/* An open file of a version. The kernel asks for 1 MiB at most, so while it reads in order,
 * other threads decode what comes next. Thread-safe. */
#pragma once

#include "objects/objects.h"

#include <sys/uio.h>

struct stream;

/* -EBADMSG if the content does not have that size. */
int stream_open(struct objects *objects, struct hash hash, uint64_t size, struct stream **stream);
/* Unless it fails, it gives `sink` the bytes, once. They are fewer only at the end of the file. */
typedef void stream_sink(void *context, const struct iovec *parts, size_t count);
int stream_read(struct stream *stream, size_t length, uint64_t offset, stream_sink *sink,
                void *context);
/* Waits for the threads that are at work on it. */
void stream_close(struct stream *stream);
