/* The values that all JSON reports are made of. Each is a new reference, or NULL for want of
 * memory, which json_pack() passes on. ckptsafe-mount does not link Jansson, so it may use no
 * module that uses this one. */
#pragma once

#include "sys/containers/vec.h"

#include <jansson.h>

/* A string, or null for NULL. A byte that is not UTF-8 becomes the text \xNN. */
json_t *json_text(const char *text);
json_t *json_texts(const strings *texts);
/* An integer where it is one, and null for NAN or an infinity. */
json_t *json_figure(double value);
/* The number of a version or an experiment, or null for 0. */
json_t *json_ordinal(uint32_t number);
