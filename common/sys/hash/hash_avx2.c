#include "sys/hash/hash_avx2.h"

#include "sys/cpu.h"

#if defined(__x86_64__) && !defined(__clang__)

#pragma GCC push_options
#pragma GCC target("avx2")
#include <immintrin.h>
#define XXH_INLINE_ALL
#define XXH_VECTOR 2
#include <xxhash.h>

__attribute__((noinline)) static void update_with_avx2(void *state, const void *bytes,
                                                       size_t length)
{
    XXH3_128bits_update(state, bytes, length);
}
#pragma GCC pop_options

bool hash_update_avx2(void *state, const void *bytes, size_t length)
{
    if (!cpu_has_avx2())
        return false;
    update_with_avx2(state, bytes, length);
    return true;
}

#else

bool hash_update_avx2(void *state, const void *bytes, size_t length)
{
    (void)state, (void)bytes, (void)length;
    return false;
}

#endif
