/* The arguments of `inspect` and `diff`: FILE on disk, or REF:PATH in history. A relative FILE is
 * looked for in the working directory, and then in the directory of -C. */
#pragma once

#include "cli/invocation.h"
#include "report/checkpoint_file.h"

/* Whether the text is FILE or REF:PATH, and not a REF alone. */
bool file_argument_is_file(const struct invocation *call, struct history **history,
                           const char *text);
/* Opens `*history` when it is first needed. */
int file_argument_open(const struct invocation *call, struct history **history, const char *text,
                       struct checkpoint_file *file);
