/* Has the disk work while the processor does, so that a big file's last fsync is short. */
#pragma once

#include "sys/base.h"

#include <pthread.h>

#define WRITE_BACK (4 * MIB)

/* After each write, in the file's order. Returns whether it started write-back. */
bool write_back_early(int fd, uint64_t offset, size_t length);

/* The same, and a thread syncs the file as it grows: a disk with a large cache, as a virtual one
 * has, does much of its work only when it is flushed. Extraction does without, since flushes hold
 * up its reads. One caller at a time. A zeroed one is ready. */
struct write_behind {
    bool started; /* `syncer` is yet to be joined */
    pthread_t syncer;
    int fd;
    _Atomic bool idle;
    _Atomic int error;
};

/* After each write. May fail as write_behind_end() does. */
int write_behind_note(struct write_behind *behind, int fd, uint64_t offset, size_t length);
/* Before the file is closed or cut. An error here counts as that of the file's own fsync, to which
 * the kernel will not report it again. */
int write_behind_end(struct write_behind *behind);
