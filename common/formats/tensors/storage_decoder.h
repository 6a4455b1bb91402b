/* Shows a storage that is compressed or tiled as one plain run of bytes. It holds one band at a
 * time: a row of tiles, or a stretch of a stream. A decoder is for one thread, and its reads fail
 * with -ENOTSUP where the file's bytes do not decode. */
#pragma once

#include "formats/tensors/storage_map.h"
#include "sys/source.h"

struct storage_decoder;

/* `in_order` promises that reads do not go back. -ENOTSUP if a band would be past the limit. */
int storage_decoder_open(const struct source *file, const struct storage_map *map, bool in_order,
                         struct storage_decoder **opened);
const struct source *storage_decoder_source(const struct storage_decoder *decoder);
/* `decoder` may be NULL. */
void storage_decoder_close(struct storage_decoder *decoder);
