#include "preload/libc/allocator.h"

#include "preload/libc/wrapper.h"

#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <sys/mman.h>

#define OWN(type, name, parameters)                                                  \
    __attribute__((visibility("hidden"))) type own_##name parameters __asm__(#name); \
    type own_##name parameters

#define HOSTS(name)                                           \
    ({                                                        \
        static void *cached;                                  \
        (__typeof__(&own_##name))host_symbol(&cached, #name); \
    })

/* libc's other name for it, which takes the caller's buffer. */
char *getcwd_into(char *buffer, size_t size, size_t room) __asm__("__getcwd_chk");

/* Each block is a mapping, which lasts until the process ends. */
struct block {
    struct block *next;
    size_t size;
    _Alignas(64) char bytes[];
};

static bool started;
static struct block *blocks;

void allocator_begin_exit(void)
{
    __atomic_store_n(&started, true, __ATOMIC_SEQ_CST);
}

static bool exiting(void)
{
    return __atomic_load_n(&started, __ATOMIC_ACQUIRE);
}

static void *new_block(size_t size)
{
    struct block *block = libc.mmap(NULL, sizeof *block + size, PROT_READ | PROT_WRITE,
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

static void *host_symbol(void **cached, const char *name)
{
    void *symbol = __atomic_load_n(cached, __ATOMIC_RELAXED);
    if (!symbol)
        __atomic_store_n(cached, symbol = dlsym(RTLD_DEFAULT, name), __ATOMIC_RELAXED);
    return symbol;
}

OWN(void *, malloc, (size_t size))
{
    return exiting() ? new_block(size) : HOSTS(malloc)(size);
}

OWN(void *, calloc, (size_t count, size_t size))
{
    return exiting() ? new_block(count * size) : HOSTS(calloc)(count, size);
}

OWN(void *, aligned_alloc, (size_t alignment, size_t size))
{
    return exiting() ? new_block(size) : HOSTS(aligned_alloc)(alignment, size);
}

OWN(void *, realloc, (void *bytes, size_t size))
{
    return exiting() ? copy_of(bytes, bytes ? size_of(bytes) : 0, size)
                     : HOSTS(realloc)(bytes, size);
}

OWN(void, free, (void *bytes))
{
    if (bytes && !exiting())
        HOSTS(free)(bytes);
}

OWN(char *, strndup, (const char *text, size_t most))
{
    size_t length = strnlen(text, most);
    char *copy = own_malloc(length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

OWN(char *, strdup, (const char *text))
{
    return own_strndup(text, strlen(text));
}

OWN(char *, getcwd, (char *given, size_t size))
{
    if (given)
        return getcwd_into(given, size, size);
    AUTO_FREE char *own = own_malloc(PATH_MAX);
    return own && getcwd_into(own, PATH_MAX, PATH_MAX) ? TAKE(own, NULL) : NULL;
}

OWN(void, qsort, (void *items, size_t count, size_t size, __compar_fn_t compare))
{
    if (!exiting()) {
        HOSTS(qsort)(items, count, size, compare);
        return;
    }
    for (char *first = items, *next = first + size; next < first + count * size; next += size)
        for (char *at = next; at > first && compare(at - size, at) > 0; at -= size)
            for (char *byte = at; byte < at + size; byte++)
                *byte = TAKE(*(byte - size), *byte);
}
