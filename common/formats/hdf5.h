/* HDF5's superblock, which is all that a check reads. It has the file's size, and a flag while a
 * writer has it open. It may follow a user block of 512, 1024 or more bytes, which can hold
 * anything. */
#pragma once

#include "formats/parsing/parser.h"

#define HDF5_SIGNATURE "\x89HDF\r\n\x1a\n"

bool hdf5_may_start_at(uint64_t offset);
const char *hdf5_recognise_user_block(const struct file_head *head);
int hdf5_check(const struct file_head *head, struct check *check);
/* The same for one that is a member of an archive. */
int hdf5_check_span(struct span file, struct check *check);

struct hdf5_root {
    struct span span; /* from the superblock on */
    uint64_t address; /* of the root group */
    unsigned address_size, length_size;
};

/* Where a listing starts. -EBADMSG for a file that a driver spreads over several. */
int hdf5_find_root(struct span file, struct hdf5_root *root);
