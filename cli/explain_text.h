/* The report of `explain`, for people. */
#pragma once

#include <jansson.h>

void explanation_print(const json_t *report);
