/* CatBoost's .cbm: the length of the trees, the trees, and optional parts of no stated length. */
#pragma once

#include "formats/parsing/parser.h"

#define CATBOOST_SIGNATURE "CBM1"

const char *catboost_recognise(const struct file_head *head);
int catboost_check(const struct file_head *head, struct check *check);
