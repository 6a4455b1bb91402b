/* Whole contents, read from the disk on several threads and checked against their hash. The cache
 * is not used, so what passes here is intact on the disk. */
#pragma once

#include "objects/objects.h"

/* Writes the whole content into the empty file `fd`, checked against the hash. Does not fsync. */
int objects_extract(struct objects *objects, struct hash hash, int fd, const struct pace *pace);
/* Reads the whole content. 0 if an intact copy exists, else an error as from content_reader_open().
 */
int objects_verify(struct objects *objects, struct hash hash, const struct pace *pace);
/* The same for the packed form alone. Unless `readers` is NULL, only packs with those count. */
int objects_verify_packed(struct objects *objects, struct hash hash, const struct access *readers,
                          const struct pace *pace);
