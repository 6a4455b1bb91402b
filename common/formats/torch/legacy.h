/* The file that torch.save wrote before it wrote zips. legacy_layout.h has its structure. */
#pragma once

#include "formats/parsing/parser.h"

const char *torch_legacy_recognise(const struct file_head *head);
int torch_legacy_check(const struct file_head *head, struct check *check);
int torch_legacy_list(struct span file, struct listing *listing);
