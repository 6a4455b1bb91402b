/* The checkpoints that are zips: torch's, numpy's, Keras's and Stable-Baselines3's. Their members
 * tell them apart. Any other zip is only checked for its directory. */
#pragma once

#include "formats/parsing/parser.h"
#include "formats/zip/zip.h"

const char *archive_recognise(const struct file_head *head);
int archive_check(const struct file_head *head, struct check *check);
int archive_list(struct span file, struct listing *listing);
