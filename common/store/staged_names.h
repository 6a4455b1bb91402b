/* The names of staged files. Each says who writes it and which name it is to get, so that other
 * processes can find a save that is under way. Paths are absolute. */
#pragma once

#include "store/log/writer_id.h"

/* The path, beside `target`, of the staged file of this event. */
char *staged_name_for(const char *target, const struct event_tag *tag);
/* Whether `name`, in the open folder, is a staged file of another process that may be alive. */
bool staged_name_is_anothers(int folder, const char *name);
/* The path of such a file that is to become `target`, or NULL. It lists the folder. */
char *staged_name_find_anothers(const char *target);
