/* What the commands print: reports on stdout; problems, notices and progress on stderr. */
#pragma once

#include "sys/containers/buf.h"

#include <jansson.h>
#include <stdio.h>

/* One line on stdout. It is escaped, so users' text goes in as it is. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints it and drops the reference. NULL stands for a lack of memory, and fills `why`. */
int print_json(json_t *value, struct buf *why);
/* Prints the message and the hint that `why` has, if any (problem.h). */
void print_problem(const struct buf *why);
/* From now on the core's notices are printed, and on a terminal its progress too. */
void print_what_the_core_tells(void);
bool progress_has_terminal(void);
/* Replaces the line of progress, and so clears it when `text` is empty. A notice clears it too. */
void print_progress(const char *text);
bool use_colour(void);

/* "" for one, "s" for any other count. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
