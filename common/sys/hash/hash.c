#include "sys/hash/hash.h"

#include "sys/file.h"
#include "sys/hash/hash_avx2.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Small enough to stay in the processor's cache between the read and the hash. */
#define HASH_BLOCK (128 * KIB)

struct hasher {
    XXH3_state_t state;
};

static struct hash canonical(XXH128_hash_t value)
{
    XXH128_canonical_t digest;
    struct hash hash;
    XXH128_canonicalFromHash(&digest, value);
    memcpy(hash.bytes, digest.digest, sizeof hash.bytes);
    return hash;
}

uint64_t hash64(const void *bytes, size_t length)
{
    return XXH3_64bits(bytes, length);
}

void hasher_add(struct hasher *hasher, const void *bytes, size_t length)
{
    if (!hash_update_avx2(&hasher->state, bytes, length))
        XXH3_128bits_update(&hasher->state, bytes, length);
}

struct hash hasher_result(const struct hasher *hasher)
{
    return canonical(XXH3_128bits_digest(&hasher->state));
}

static void hasher_reset(struct hasher *hasher)
{
    memset(hasher, 0, sizeof *hasher);
    XXH3_128bits_reset(&hasher->state);
}

struct hasher *hasher_new(void)
{
    struct hasher *hasher = aligned_alloc(_Alignof(struct hasher), sizeof *hasher);
    if (hasher)
        hasher_reset(hasher);
    return hasher;
}

struct hash hash_bytes(const void *bytes, size_t length)
{
    if (length < 4 * KIB)
        return canonical(XXH3_128bits(bytes, length));
    struct hasher hasher;
    hasher_reset(&hasher);
    hasher_add(&hasher, bytes, length);
    return hasher_result(&hasher);
}

int hash_file(int fd, struct hash *hash, uint64_t *size)
{
    AUTO_FREE char *block = block_alloc(HASH_BLOCK);
    if (!block)
        return -ENOMEM;
    struct hasher hasher;
    hasher_reset(&hasher);
    ssize_t got;
    *size = 0;
    do {
        got = file_read_upto(fd, block, HASH_BLOCK, *size);
        TRY(got);
        hasher_add(&hasher, block, got);
        *size += got;
    } while (got == HASH_BLOCK);
    *hash = hasher_result(&hasher);
    return 0;
}

static const char HEX[] = "0123456789abcdef";

struct hash_text hash_text(struct hash hash)
{
    struct hash_text out = {{0}};
    for (size_t i = 0; i < sizeof hash.bytes; i++) {
        out.text[2 * i] = HEX[hash.bytes[i] >> 4];
        out.text[2 * i + 1] = HEX[hash.bytes[i] & 15];
    }
    return out;
}

bool hash_parse(const char *text, struct hash *hash)
{
    *hash = (struct hash){{0}};
    for (size_t i = 0; i < 2 * sizeof hash->bytes; i++) {
        char c = text[i];
        int digit = c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
        if (digit < 0)
            return false;
        hash->bytes[i / 2] = (uint8_t)(hash->bytes[i / 2] << 4 | digit);
    }
    return true;
}

int hash_compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct hash));
}
