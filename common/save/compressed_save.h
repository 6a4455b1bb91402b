/* What `ckptsafe check-compressed` does for the shim, which cannot decode. Not for the shim. */
#pragma once

#include "save/completeness.h"

/* Whether the compressed file at `path` may replace the one at `target`. */
enum compressed_answer compressed_save_check(const char *path, const char *target);
