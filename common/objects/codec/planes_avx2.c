#include "objects/codec/planes_avx2.h"

#include "sys/cpu.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define STEP 32
/* An operation on lanes of the elements' width. */
#define LANES(width, operation, ...)                        \
    ((width) == 2 ? _mm256_##operation##_epi16(__VA_ARGS__) \
                  : _mm256_##operation##_epi32(__VA_ARGS__))

AVX2 static inline __m256i load(const uint8_t *bytes)
{
    return _mm256_loadu_si256((const __m256i_u *)bytes);
}

AVX2 static inline void store(uint8_t *bytes, __m256i value)
{
    _mm256_storeu_si256((__m256i_u *)bytes, value);
}

AVX2 static inline __m256i load_transformed(int width, enum transform transform,
                                            const uint8_t *elements, const uint8_t *base, size_t at)
{
    __m256i value = load(elements + at);
    if (transform == TRANSFORM_ROTATE)
        return LANES(width, slli, value, 1) | LANES(width, srli, value, 8 * width - 1);
    if (transform == TRANSFORM_NONE)
        return value;
    value = LANES(width, sub, value, load(base + at));
    return LANES(width, slli, value, 1) ^ LANES(width, srai, value, 8 * width - 1);
}

AVX2 static inline void store_restored(int width, enum transform transform, uint8_t *elements,
                                       __m256i value)
{
    __m256i half = LANES(width, srli, value, 1), sign = LANES(width, slli, value, 8 * width - 1);
    if (transform == TRANSFORM_ROTATE)
        value = half | sign;
    else if (transform == TRANSFORM_DELTA)
        value = LANES(width, add, load(elements), half ^ LANES(width, srai, sign, 8 * width - 1));
    store(elements, value);
}

AVX2 static void split16(struct planes p, const uint8_t *elements, const uint8_t *base)
{
    const __m256i low = _mm256_set1_epi16(0xff);
    for (size_t i = 0; i + STEP <= p.count; i += STEP) {
        __m256i a = load_transformed(2, p.transform, elements, base, 2 * i);
        __m256i b = load_transformed(2, p.transform, elements, base, 2 * i + 32);
        __m256i lows = _mm256_packus_epi16(a & low, b & low);
        __m256i highs = _mm256_packus_epi16(_mm256_srli_epi16(a, 8), _mm256_srli_epi16(b, 8));
        store(p.plane[0] + i, _mm256_permute4x64_epi64(lows, 0xd8));
        store(p.plane[1] + i, _mm256_permute4x64_epi64(highs, 0xd8));
    }
}

AVX2 static void join16(struct planes p, uint8_t *elements)
{
    for (size_t i = 0; i + STEP <= p.count; i += STEP) {
        __m256i lows = _mm256_permute4x64_epi64(load(p.plane[0] + i), 0xd8);
        __m256i highs = _mm256_permute4x64_epi64(load(p.plane[1] + i), 0xd8);
        store_restored(2, p.transform, elements + 2 * i, _mm256_unpacklo_epi8(lows, highs));
        store_restored(2, p.transform, elements + 2 * i + 32, _mm256_unpackhi_epi8(lows, highs));
    }
}

AVX2 static void split32(struct planes p, const uint8_t *elements, const uint8_t *base)
{
    const __m256i by_plane = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for (size_t i = 0; i + STEP <= p.count; i += STEP) {
        __m256i v[4];
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++)
            v[k] = _mm256_shuffle_epi8(
                load_transformed(4, p.transform, elements, base, 4 * i + 32 * k), by_plane);
        __m256i a = _mm256_unpacklo_epi32(v[0], v[1]), b = _mm256_unpacklo_epi32(v[2], v[3]);
        __m256i c = _mm256_unpackhi_epi32(v[0], v[1]), d = _mm256_unpackhi_epi32(v[2], v[3]);
        store(p.plane[0] + i, _mm256_permutevar8x32_epi32(_mm256_unpacklo_epi64(a, b), order));
        store(p.plane[1] + i, _mm256_permutevar8x32_epi32(_mm256_unpackhi_epi64(a, b), order));
        store(p.plane[2] + i, _mm256_permutevar8x32_epi32(_mm256_unpacklo_epi64(c, d), order));
        store(p.plane[3] + i, _mm256_permutevar8x32_epi32(_mm256_unpackhi_epi64(c, d), order));
    }
}

AVX2 static void join32(struct planes p, uint8_t *elements)
{
    const __m256i order = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    for (size_t i = 0; i + STEP <= p.count; i += STEP) {
        __m256i v[4];
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++)
            v[k] = _mm256_permutevar8x32_epi32(load(p.plane[k] + i), order);
        __m256i a = _mm256_unpacklo_epi8(v[0], v[1]), b = _mm256_unpacklo_epi8(v[2], v[3]);
        __m256i c = _mm256_unpackhi_epi8(v[0], v[1]), d = _mm256_unpackhi_epi8(v[2], v[3]);
        store_restored(4, p.transform, elements + 4 * i, _mm256_unpacklo_epi16(a, b));
        store_restored(4, p.transform, elements + 4 * i + 32, _mm256_unpackhi_epi16(a, b));
        store_restored(4, p.transform, elements + 4 * i + 64, _mm256_unpacklo_epi16(c, d));
        store_restored(4, p.transform, elements + 4 * i + 96, _mm256_unpackhi_epi16(c, d));
    }
}

static size_t vector_count(const struct planes *planes)
{
    bool able = (planes->width == 2 || planes->width == 4) && cpu_has_avx2();
    return able ? planes->count - planes->count % STEP : 0;
}

size_t planes_split_avx2(const struct planes *planes, const uint8_t *elements, const uint8_t *base)
{
    if (vector_count(planes))
        (planes->width == 2 ? split16 : split32)(*planes, elements, base);
    return vector_count(planes);
}

size_t planes_join_avx2(const struct planes *planes, uint8_t *elements)
{
    if (vector_count(planes))
        (planes->width == 2 ? join16 : join32)(*planes, elements);
    return vector_count(planes);
}

#endif
