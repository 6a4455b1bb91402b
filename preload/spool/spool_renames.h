/* A rename with a spool, by the rules of spool_names.h. A temp file is checked as it would be
 * without one, and a temp folder keeps its real name until all in it has drained. */
#pragma once

#include "preload/name_handler.h"

int spool_renames_rename(struct at from, struct at to, unsigned flags);
