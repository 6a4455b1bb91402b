#include "objects/packing/previous_content.h"

#include "objects/pipeline.h"
#include "sys/file.h"

static void *close_number(void *fd)
{
    close((int)(intptr_t)fd);
    return NULL;
}

static void await_closer(struct forerunner *forerunner)
{
    if (TAKE(forerunner->closing, false))
        pthread_join(forerunner->closer, NULL);
}

void forerunner_set(struct forerunner *forerunner, struct hash hash, const struct access *readers,
                    int fd)
{
    await_closer(forerunner);
    void *old = (void *)(intptr_t)forerunner->fd; // NOLINT(performance-no-int-to-ptr)
    if (forerunner->held &&
        !(forerunner->closing = helper_start(&forerunner->closer, close_number, old)))
        close(forerunner->fd);
    forerunner->held = true;
    forerunner->hash = hash;
    forerunner->readers = *readers;
    forerunner->fd = fd;
}

bool forerunner_is(const struct forerunner *forerunner, struct hash hash,
                   const struct access *readers)
{
    return forerunner->held && hash_equal(forerunner->hash, hash) &&
           access_same_readers(&forerunner->readers, readers);
}

bool forerunner_read(const struct forerunner *forerunner, const struct piece *piece,
                     uint64_t offset, uint8_t *bytes)
{
    return file_read_exact(forerunner->fd, bytes, piece->length, offset) == 0 &&
           hash_equal(hash_bytes(bytes, piece->length), piece->chunk.hash);
}

void forerunner_drop(struct forerunner *forerunner)
{
    if (TAKE(forerunner->held, false))
        close(forerunner->fd);
    await_closer(forerunner);
}
