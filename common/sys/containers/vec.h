/* Growing arrays. A zeroed one is empty; a push that fails leaves it as it was. */
#pragma once

#include "sys/base.h"

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

int vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define VEC_RESERVE(vec, wanted) \
    vec_grow(&(vec)->items, &(vec)->capacity, (wanted), sizeof(*(vec)->items))

/* 0 or -ENOMEM. */
#define VEC_PUSH(vec, ...)                              \
    ({                                                  \
        int grown = VEC_RESERVE(vec, (vec)->count + 1); \
        if (grown == 0) {                               \
            (vec)->items[(vec)->count] = (__VA_ARGS__); \
            (vec)->count++;                             \
        }                                               \
        grown;                                          \
    })

#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])

#define VEC_EACH(item, vec)                              \
    for (__typeof__(*(vec)->items) *item = (vec)->items; \
         item && item < (vec)->items + (vec)->count; item++)

#define VEC_SORT(vec, compare) \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* In a sorted array: the item that equals `key`, or NULL. */
#define VEC_SEARCH(vec, key, compare)                                                          \
    ((vec)->count ? bsearch((key), (vec)->items, (vec)->count, sizeof(*(vec)->items), compare) \
                  : NULL)

size_t sorted_count_before(const void *key, const void *items, size_t count, size_t item_size,
                           int (*compare)(const void *item, const void *key));

/* In a sorted array: the number of items that sort before `key`. */
#define VEC_COUNT_BEFORE(vec, key, compare) \
    sorted_count_before((key), (vec)->items, (vec)->count, sizeof(*(vec)->items), (compare))

#define VEC_FREE(vec) (free((vec)->items), (void)memset((vec), 0, sizeof(*(vec))))

/* For a local VEC whose items own nothing: its first member is the allocation. */
#define AUTO_VEC AUTO_FREE

/* An array of strings that it owns. */
typedef VEC(char *) strings;

int strings_add(strings *list, const char *text);
bool strings_have(const strings *list, const char *text);
void strings_sort(strings *list);
void strings_free(strings *list);
#define AUTO_STRINGS CLEANUP(strings_free)
