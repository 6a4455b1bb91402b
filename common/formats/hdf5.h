/* HDF5. Only the superblock is read: it has the file's size, and a flag while a writer has it open.
 * It may follow a user block of 512, 1024 or more bytes, which can hold anything. */
#pragma once

#include "formats/parsing/parser.h"

#define HDF5_SIGNATURE "\x89HDF\r\n\x1a\n"

bool hdf5_may_start_at(uint64_t offset);
const char *hdf5_recognise_user_block(const struct file_head *head);
int hdf5_check(const struct file_head *head, struct check *check);
/* The same for one that is a member of an archive. */
int hdf5_check_span(struct span file, struct check *check);
