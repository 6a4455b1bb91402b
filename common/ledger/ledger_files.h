/* The files of the ledger and of its mirror, and the sound segments in each. A file is loaded when
 * it is first needed, and what is damaged in it is passed over. */
#pragma once

#include "store/store.h"

#define FOLDER_LEDGER "ledger"
#define FOLDER_MIRROR "mirror"

struct segment {
    uint64_t number;
    struct hash id;  /* the hash of its records, the first of which names the segment before */
    const char *raw; /* all of it, as stored; NULL if both copies are lost */
    size_t raw_length;
    const char *records;
    size_t length;
};

struct ledger_file {
    uint64_t first, last;
    bool mirror;
    bool loaded, whole;
    int error; /* of reading it */
    struct buf text;
    VEC(struct segment) segments;
};

/* By first segment, the widest first, and the ledger's own before the mirror's. */
typedef VEC(struct ledger_file) ledger_files;

int ledger_files_list(int root, ledger_files *files);
void ledger_files_free(ledger_files *files);
#define AUTO_LEDGER_FILES CLEANUP(ledger_files_free)

/* Fails only for want of memory: a file that cannot be read has its `error` and no segments. */
int ledger_file_load(int root, struct ledger_file *file);
/* The first sound copy of a segment among the files that should hold it; NULL if there is none. */
int ledger_files_find_segment(int root, ledger_files *files, uint64_t number,
                              const struct segment **found);

struct ledger_file_path {
    char text[64];
};

/* Relative to the store's top. */
struct ledger_file_path ledger_file_path(uint64_t first, uint64_t last, bool mirror);
/* Makes one new file, durably. -EEXIST if it is there. */
int ledger_file_write(const struct store *store, uint64_t first, uint64_t last, bool mirror,
                      const char *bytes, size_t length);
int ledger_file_remove(const struct store *store, uint64_t first, uint64_t last, bool mirror);
