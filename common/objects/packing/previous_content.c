#include "objects/packing/previous_content.h"

#include "sys/file.h"

void previous_content_set(struct previous_content *previous, struct hash hash,
                          const struct access *readers, int fd)
{
    previous_content_drop(previous);
    *previous = (struct previous_content){true, hash, *readers, fd};
}

bool previous_content_is(const struct previous_content *previous, struct hash hash,
                         const struct access *readers)
{
    return previous->held && hash_equal(previous->hash, hash) &&
           access_same_readers(&previous->readers, readers);
}

bool previous_content_read(const struct previous_content *previous, const struct piece *piece,
                           uint64_t offset, uint8_t *bytes)
{
    return file_read_exact(previous->fd, bytes, piece->length, offset) == 0 &&
           hash_equal(hash_bytes(bytes, piece->length), piece->chunk.hash);
}

void previous_content_drop(struct previous_content *previous)
{
    if (TAKE(previous->held, false))
        close(previous->fd);
}
