/* LightGBM's text: a header, the trees, and then sections that a model can do without. The lines
 * that end them are looked for from the file's end, since people edit the trees. */
#pragma once

#include "formats/parsing/parser.h"

#define LIGHTGBM_SIGNATURE "tree\nversion="

int lightgbm_check(const struct file_head *head, struct check *check);
