/* The first bytes of a deflate stream: enough to read the header of what it holds. The shim
 * cannot link zlib. */
#pragma once

#include "formats/parsing/cursor.h"

/* Fills `bytes`, and returns how many there were: fewer only if the stream ends or is cut, or if
 * they take more than its first 2 KiB. */
int inflate_start(struct span packed, uint8_t *bytes, size_t room);
