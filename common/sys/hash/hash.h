/* XXH3, compiled in from xxHash's header so that the shim needs no library for it. */
#pragma once

#include "sys/base.h"

/* XXH3-128 in its canonical byte order, as `xxhsum -H2` prints it. */
struct hash {
    uint8_t bytes[16];
};

struct hash_text {
    char text[33];
};

uint64_t hash64(const void *bytes, size_t length);
struct hash hash_bytes(const void *bytes, size_t length);
/* Hashes a file from its start to its end. Leaves the descriptor's offset alone. */
int hash_file(int fd, struct hash *hash, uint64_t *size);

/* For bytes that come in pieces. Release it with free(). */
struct hasher;
struct hasher *hasher_new(void);
void hasher_add(struct hasher *hasher, const void *bytes, size_t length);
struct hash hasher_result(const struct hasher *hasher);

struct hash_text hash_text(struct hash hash);
/* Reads the 32 hex digits that `text` starts with. */
bool hash_parse(const char *text, struct hash *hash);

static inline bool hash_equal(struct hash a, struct hash b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

/* For qsort and bsearch over struct hash. */
int hash_compare(const void *a, const void *b);
