/* xxHash's inner loop, compiled a second time for processors with AVX2. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Updates an XXH3 state. False, with nothing done, on a processor without AVX2. */
bool hash_update_avx2(void *state, const void *bytes, size_t length);
