/* HDF5. Only the superblock is read: it has the file's size, and a flag while a writer has it open.
 */
#pragma once

#include "formats/parsing/parser.h"

#define HDF5_SIGNATURE "\x89HDF\r\n\x1a\n"

int hdf5_check(const struct file_head *head, struct check *check);
/* The same for one that is a member of an archive. */
int hdf5_check_span(struct span file, struct check *check);
