#include "sys/source.h"

#include "sys/file.h"

static int read_fd(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
    return file_read_exact(source->fd, bytes, length, offset);
}

static int read_memory(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
    memcpy(bytes, (const char *)source->context + offset, length);
    return 0;
}

struct source source_of_fd(int fd, uint64_t size)
{
    return (struct source){.read = read_fd, .size = size, .fd = fd};
}

struct source source_of_memory(const void *bytes, size_t size)
{
    return (struct source){.read = read_memory, .size = size, .context = (void *)bytes, .fd = -1};
}

int source_read(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
    if (offset > source->size || length > source->size - offset)
        return -ENODATA;
    return length ? source->read(source, bytes, length, offset) : 0;
}

int source_starts_with(const struct source *whole, const struct source *part)
{
    const size_t block = 64 * KIB;
    AUTO_FREE char *bytes = block_alloc(2 * block);
    if (!bytes)
        return -ENOMEM;
    bool same = part->size <= whole->size;
    for (uint64_t at = 0; same && at < part->size; at += block) {
        size_t length = MIN(block, part->size - at);
        TRY(source_read(part, bytes, length, at));
        TRY(source_read(whole, bytes + block, length, at));
        same = memcmp(bytes, bytes + block, length) == 0;
    }
    return same;
}
