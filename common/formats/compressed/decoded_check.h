/* Checks a compressed file through to the end of its content. An exception inside a `with` block
 * ends the stream properly, so only the content shows that cut. Not for the shim. */
#pragma once

#include "formats/check.h"
#include "formats/compressed/decoded_source.h"

/* `check` comes as format_check() gave it for the file, and gets the verdict on both the stream and
 * the content, and the content's format if it has one. It stays as it was on an error, which is one
 * of cursor.h. Free `content` either way. */
int decoded_check(const struct source *packed, const char *name, struct decoded_source *content,
                  struct check *check);
