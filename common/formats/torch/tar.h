/* The oldest torch format: a tar of the members sys_info, pickle, tensors and storages. */
#pragma once

#include "formats/parsing/parser.h"

#define TORCH_TAR_SIGNATURE "sys_info\0" /* unless a PAX header comes first */

const char *torch_tar_recognise(const struct file_head *head);
int torch_tar_check(const struct file_head *head, struct check *check);
