#include "sys/containers/arena.h"

#define BLOCK (64 * KIB)

int arena_adopt(struct arena *arena, void *memory)
{
    int result = memory ? VEC_PUSH(&arena->blocks, memory) : -ENOMEM;
    if (result < 0)
        free(memory);
    return result;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + 15) & ~(size_t)15;
    if (size > arena->left || !arena->next) {
        char *block = calloc(1, MAX(size, BLOCK));
        if (arena_adopt(arena, block) < 0)
            return NULL;
        arena->next = block;
        arena->left = MAX(size, BLOCK);
    }
    arena->left -= size;
    return TAKE(arena->next, arena->next + size);
}

char *arena_prefix(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *arena_text(struct arena *arena, const char *text)
{
    return arena_prefix(arena, text, strlen(text));
}

void arena_free(struct arena *arena)
{
    VEC_EACH (block, &arena->blocks)
        cleanup_free(block);
    VEC_FREE(&arena->blocks);
    *arena = (struct arena){0};
}
