#include "preload/exit_heap.h"

#include "preload/shim.h"

#include <limits.h>
#include <malloc.h>
#include <sys/mman.h>

#define DIVERT(type, name, parameters)                    \
    type real_##name parameters __asm__("__real_" #name); \
    type own_##name parameters __asm__("__wrap_" #name);  \
    type own_##name parameters

/* Each block is a mapping, which lasts until the process ends. */
struct block {
    struct block *next;
    size_t size;
    _Alignas(64) char bytes[];
};

static bool started;
static struct block *blocks;

void exit_heap_start(void)
{
    __atomic_store_n(&started, true, __ATOMIC_SEQ_CST);
}

static bool exiting(void)
{
    return __atomic_load_n(&started, __ATOMIC_ACQUIRE);
}

static void *new_block(size_t size)
{
    struct block *block = early.mmap(NULL, sizeof *block + size, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    block->size = size;
    block->next = __atomic_load_n(&blocks, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&blocks, &block->next, block, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return block->bytes;
}

static size_t size_of(void *bytes)
{
    for (struct block *block = __atomic_load_n(&blocks, __ATOMIC_ACQUIRE); block;
         block = block->next)
        if (block->bytes == bytes)
            return block->size;
    return malloc_usable_size(bytes);
}

static void *copy_of(const void *bytes, size_t length, size_t size)
{
    void *copy = new_block(size);
    return copy && length ? memcpy(copy, bytes, MIN(length, size)) : copy;
}

DIVERT(void *, malloc, (size_t size))
{
    return exiting() ? new_block(size) : real_malloc(size);
}

DIVERT(void *, calloc, (size_t count, size_t size))
{
    return exiting() ? new_block(count * size) : real_calloc(count, size);
}

DIVERT(void *, aligned_alloc, (size_t alignment, size_t size))
{
    return exiting() ? new_block(size) : real_aligned_alloc(alignment, size);
}

DIVERT(void *, realloc, (void *bytes, size_t size))
{
    return exiting() ? copy_of(bytes, bytes ? size_of(bytes) : 0, size) : real_realloc(bytes, size);
}

DIVERT(void, free, (void *bytes))
{
    if (!exiting())
        real_free(bytes);
}

DIVERT(char *, strndup, (const char *text, size_t most))
{
    size_t length = strnlen(text, most);
    return exiting() ? copy_of(text, length, length + 1) : real_strndup(text, length);
}

DIVERT(char *, strdup, (const char *text))
{
    return own_strndup(text, strlen(text));
}

DIVERT(char *, realpath, (const char *path, char *resolved))
{
    return real_realpath(path, !resolved && exiting() ? new_block(PATH_MAX) : resolved);
}

DIVERT(char *, getcwd, (char *path, size_t size))
{
    return !path && exiting() ? real_getcwd(new_block(PATH_MAX), PATH_MAX)
                              : real_getcwd(path, size);
}

DIVERT(void, qsort, (void *items, size_t count, size_t size, __compar_fn_t compare))
{
    if (!exiting()) {
        real_qsort(items, count, size, compare);
        return;
    }
    for (char *first = items, *next = first + size; next < first + count * size; next += size)
        for (char *at = next; at > first && compare(at - size, at) > 0; at -= size)
            for (char *byte = at; byte < at + size; byte++)
                *byte = TAKE(*(byte - size), *byte);
}
