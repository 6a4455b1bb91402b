/* Packs that are open for reading. All threads that read a pack share one descriptor, since
 * reading ahead depends on seeing all of their reads. Thread-safe. */
#pragma once

#include "objects/catalog.h"

struct pack_file;

int pack_file_get(struct catalog *catalog, const struct part_place *pack, struct pack_file **file);
/* With `linger`, the pack stays open for the next reader, but for half a second at most: a pruned
 * pack gives its room back only when it is closed. */
void pack_file_put(struct pack_file *file, bool linger);
bool pack_file_is(const struct pack_file *file, const struct part_place *pack);
/* Whoever asks for a pack of this catalog from now on opens it anew. */
void pack_files_invalidate(const struct catalog *catalog);

/* As part_blob(). */
int pack_file_blob(struct pack_file *file, const struct part_place *place,
                   const struct chunk_entry *entry, uint8_t *blob);
