/* A tar in the POSIX or GNU format. NeMo's models are such tars, known by their members' names. */
#pragma once

#include "formats/parsing/parser.h"

#define TAR_BLOCK 512

struct tar_member {
    char name[101]; /* cut if it is longer */
    uint64_t size;
};

/* Reads the member at the start of `rest`, and moves that to the next. 1, or 0 at a block of zeros
 * or the end of `rest`. A member whose data is cut is still returned, and the next call fails. */
int tar_next(struct span *rest, struct tar_member *member);
/* From the first few members. */
bool tar_is_nemo(struct span file);

const char *tar_recognise(const struct file_head *head);
int tar_check(const struct file_head *head, struct check *check);
