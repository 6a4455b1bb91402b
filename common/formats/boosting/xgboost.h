/* XGBoost's models: one object, in UBJSON or in JSON, whose keys are sorted. */
#pragma once

#include "formats/parsing/parser.h"

#define XGBOOST_UBJSON_SIGNATURE "{L\0\0\0\0\0\0\0\7learner"
/* Its settings alone start with "learner" too. */
#define XGBOOST_JSON_SIGNATURE "{\"learner\":{\"attributes\":"

int xgboost_ubjson_check(const struct file_head *head, struct check *check);
int xgboost_json_check(const struct file_head *head, struct check *check);
