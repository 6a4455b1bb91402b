/* Decides whether a file that is opened to write goes to the spool:
 *
 *   a save that would be staged                                              always
 *   a temp file, or a file in a temp folder, that may become a checkpoint    always
 *   any other temp file, on a filesystem that is not local                   once it is big
 *   a small text beside a store, such as a pointer                           behind a checkpoint
 *   any other file that is started afresh                                    if its name waits
 *
 * A file that does not go there is opened once its name is as the program sees it. */
#pragma once

#include "preload/opening.h"

/* The open goes on as it would without a spool. */
#define NOT_SPOOLED (NOT_OURS - 8)

/* A descriptor, -errno or NOT_SPOOLED. It enters a guard. */
int spool_opening_open(const struct request *request);
