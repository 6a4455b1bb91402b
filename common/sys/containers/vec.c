#include "sys/containers/vec.h"

int vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return 0;
    size_t next = MAX(wanted, *capacity + *capacity / 2 + 4), bytes;
    if (__builtin_mul_overflow(next, item_size, &bytes))
        return -ENOMEM;
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = realloc(memory, bytes);
    if (!memory)
        return -ENOMEM;
    memcpy(items, &memory, sizeof memory);
    *capacity = next;
    return 0;
}

size_t sorted_count_before(const void *key, const void *items, size_t count, size_t item_size,
                           int (*compare)(const void *item, const void *key))
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare((const char *)items + middle * item_size, key) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

int strings_add(strings *list, const char *text)
{
    TRY(VEC_RESERVE(list, list->count + 1));
    char *copy = strdup(text);
    return copy ? VEC_PUSH(list, copy) : -ENOMEM;
}

bool strings_have(const strings *list, const char *text)
{
    VEC_EACH (item, list)
        if (str_equal(*item, text))
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(strings *list)
{
    VEC_SORT(list, compare_strings);
}

void strings_free(strings *list)
{
    VEC_EACH (item, list)
        free(*item);
    VEC_FREE(list);
}
