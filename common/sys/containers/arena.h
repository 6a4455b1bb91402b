/* Memory that is handed out piece by piece and given back all at once. A zeroed one is empty. */
#pragma once

#include "sys/containers/vec.h"

struct arena {
    VEC(void *) blocks;
    char *next;
    size_t left;
};

/* Zeroed, or NULL. */
void *arena_alloc(struct arena *arena, size_t size);
char *arena_text(struct arena *arena, const char *text);
/* The first `length` bytes, and a NUL. */
char *arena_prefix(struct arena *arena, const char *text, size_t length);
/* Takes over memory from malloc(). If that fails, the memory is freed. */
int arena_adopt(struct arena *arena, void *memory);
void arena_free(struct arena *arena);
#define AUTO_ARENA CLEANUP(arena_free)
