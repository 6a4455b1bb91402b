#include "objects/packing/previous_content.h"

#include "objects/helper_thread.h"
#include "sys/file.h"

static void *close_number(void *fd)
{
    close((int)(intptr_t)fd);
    return NULL;
}

static void await_closer(struct previous_content *previous)
{
    if (TAKE(previous->closing, false))
        pthread_join(previous->closer, NULL);
}

void previous_content_set(struct previous_content *previous, struct hash hash,
                          const struct access *readers, int fd)
{
    await_closer(previous);
    void *old = (void *)(intptr_t)previous->fd; // NOLINT(performance-no-int-to-ptr)
    if (previous->held &&
        !(previous->closing = helper_thread_start(&previous->closer, close_number, old)))
        close(previous->fd);
    previous->held = true;
    previous->hash = hash;
    previous->readers = *readers;
    previous->fd = fd;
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
    await_closer(previous);
}
