/* What the processes of a `ckptsafe run` tell it, through the file that REPORT_VARIABLE names. Each
 * appends a checkpoint directory, and then words on what it has done there. All end with a NUL.
 * A process on another host does not find the file, and tells nothing. */
#pragma once

#include "sys/containers/arena.h"
#include "sys/containers/map.h"

/* The program's end. */
void run_trail_note_save(const char *dir);
/* It has been warned of this version, which it was about to read. */
void run_trail_note_bad_read(const char *dir, uint32_t version);

struct trail_directory {
    const char *path;
    bool saved;
    uint32_t bad_read; /* a version, or 0 */
};

/* The end of `run`. */
struct run_trail {
    char *path; /* NULL if no file could be made */
    VEC(struct trail_directory) directories;
    bool spans_nodes; /* a writer is a rank of a launch that may have others elsewhere */
    uint64_t offset;
    struct map writers;
    struct arena arena;
};

/* For a zeroed one: makes the file and sets the variable. */
int run_trail_begin(struct run_trail *trail);
/* Reads the rest, and removes the file. */
void run_trail_end(struct run_trail *trail);
void run_trail_free(struct run_trail *trail);
/* Takes in what has been told since. */
void run_trail_read(struct run_trail *trail);
/* Whether the process that has this writer's id has told of a save. `writer` may be NULL. */
bool run_trail_has_writer(const struct run_trail *trail, const char *writer);
