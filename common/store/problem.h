/* How the core words a failure for the person who asked, where an errno alone would not do.
 *
 * A function that takes a `struct buf *why` fills it whenever it fails: with a message, and then,
 * after a newline, perhaps a hint. Both are escaped here, so users' text goes in as it is. The
 * caller owns the buffer and prints it. */
#pragma once

#include "sys/containers/buf.h"

/* The error of a request that is refused for a reason that no errno names. */
#define PROBLEM_REFUSED (-ECANCELED)

/* Replaces the message. Returns PROBLEM_REFUSED. */
int problem_say(struct buf *why, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same, followed by the meaning of `error`, which it returns. */
int problem_with(struct buf *why, int error, const char *format, ...) PRINTF_LIKE(3, 4);
/* Adds the hint. Returns PROBLEM_REFUSED. */
int problem_hint(struct buf *why, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends formatted text and escapes it. */
void problem_append(struct buf *why, const char *format, va_list args) PRINTF_LIKE(2, 0);
