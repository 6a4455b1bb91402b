#include "formats/tensors/rounding.h"

#include <math.h>
#include <strings.h>

#define DOUBLE_DIGITS 52
#define DOUBLE_BIAS 1023

/* A float of 8 or 16 bits. The codes are without the sign. */
struct small_float {
    unsigned digits, bias;
    unsigned largest, overflow, nan;
    bool one_zero; /* its NaN has the place of -0 */
};

static const struct small_float SMALL_FLOATS[] = {
    [DTYPE_F8_E4M3] = {3, 7, 0x7e, 0x7e, 0x7f, false},
    [DTYPE_F8_E4M3_FNUZ] = {3, 8, 0x7f, 0x80, 0x80, true},
    [DTYPE_F8_E5M2] = {2, 15, 0x7b, 0x7c, 0x7f, false},
    [DTYPE_F8_E5M2_FNUZ] = {2, 16, 0x7f, 0x80, 0x80, true},
    [DTYPE_F16] = {10, 15, 0x7bff, 0x7c00, 0x7e00, false},
    [DTYPE_BF16] = {7, 127, 0x7f7f, 0x7f80, 0x7fc0, false},
};

bool rounding_knows(enum dtype dtype)
{
    return dtype == DTYPE_F32 || dtype == DTYPE_F64 ||
           (dtype < COUNT_OF(SMALL_FLOATS) && SMALL_FLOATS[dtype].digits);
}

static const char *after_any(const char *name, const char *const prefixes[])
{
    for (; *prefixes; prefixes++)
        if (strncasecmp(name, *prefixes, strlen(*prefixes)) == 0)
            return name + strlen(*prefixes);
    return name;
}

enum dtype rounding_type_named(const char *name)
{
    static const char *const LIBRARIES[] = {"torch.", "numpy.", "np.", "jnp.", "tf.", NULL};
    static const char *const EIGHT_BITS[] = {"float8_", "fp8_", "f8_", "float8-", "fp8-", NULL};
    static const char *const SPELLINGS[][6] = {
        [DTYPE_F8_E4M3] = {"e4m3fn", "e4m3"},
        [DTYPE_F8_E4M3_FNUZ] = {"e4m3fnuz"},
        [DTYPE_F8_E5M2] = {"e5m2"},
        [DTYPE_F8_E5M2_FNUZ] = {"e5m2fnuz"},
        [DTYPE_F16] = {"float16", "fp16", "f16", "half"},
        [DTYPE_BF16] = {"bfloat16", "bf16", "bfloat"},
        [DTYPE_F32] = {"float32", "fp32", "f32", "float", "single"},
        [DTYPE_F64] = {"float64", "fp64", "f64", "double"},
    };
    name = after_any(name, LIBRARIES);
    for (enum dtype dtype = 0; dtype < COUNT_OF(SPELLINGS); dtype++)
        for (const char *const *spelling = SPELLINGS[dtype]; *spelling; spelling++)
            if (!strcasecmp(dtype_size(dtype) == 1 ? after_any(name, EIGHT_BITS) : name, *spelling))
                return dtype;
    return DTYPE_OPAQUE;
}

const char *rounding_overflow_words(enum dtype dtype)
{
    if (dtype == DTYPE_F8_E4M3)
        return "448 or -448";
    return dtype < COUNT_OF(SMALL_FLOATS) && SMALL_FLOATS[dtype].one_zero ? "NaN" : "Inf";
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Past the type's largest value, the codes go on as if its exponent were wider. */
static inline uint64_t nearest_code(const struct small_float *type, double magnitude)
{
    unsigned dropped = DOUBLE_DIGITS - type->digits;
    uint64_t bits = bits_of(magnitude);
    uint64_t rebias = (uint64_t)(DOUBLE_BIAS - type->bias) << DOUBLE_DIGITS;
    if (bits >> DOUBLE_DIGITS > DOUBLE_BIAS - type->bias)
        return (bits - rebias + (UINT64_C(1) << (dropped - 1)) - 1 + (bits >> dropped & 1)) >>
               dropped;
    /* The last place of this number is the smallest subnormal, so the addition does the rounding.
     */
    double anchor = ldexp(1, 1 - (int)type->bias + (int)dropped);
    return bits_of(magnitude + anchor) - bits_of(anchor);
}

/* Inlined for each type, whose numbers are then constants. */
static inline __attribute__((always_inline)) size_t
round_small(enum dtype dtype, const double *values, size_t count, uint8_t *bytes)
{
    const struct small_float *type = &SMALL_FLOATS[dtype];
    size_t size = type->largest > UINT8_MAX ? 2 : 1, overflows = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t code = nearest_code(type, fabs(values[i]));
        if (__builtin_expect(code > type->largest, 0)) {
            bool has_infinity = type->overflow != type->largest && !type->one_zero;
            overflows += has_infinity ? isfinite(values[i]) : !isnan(values[i]);
            code = isnan(values[i]) ? type->nan : type->overflow;
        }
        if (code || !type->one_zero)
            code |= bits_of(values[i]) >> 63 << (8 * size - 1);
        memcpy(bytes + i * size, &code, size);
    }
    return overflows;
}

static size_t round_to_float(const double *values, size_t count, uint8_t *bytes)
{
    size_t overflows = 0;
    for (size_t i = 0; i < count; i++) {
        float element = (float)values[i];
        overflows += isinf(element) && isfinite(values[i]);
        memcpy(bytes + i * sizeof element, &element, sizeof element);
    }
    return overflows;
}

size_t rounding_apply(enum dtype dtype, const double *values, size_t count, void *bytes)
{
    switch (dtype) {
    case DTYPE_F8_E4M3:
        return round_small(DTYPE_F8_E4M3, values, count, bytes);
    case DTYPE_F8_E4M3_FNUZ:
        return round_small(DTYPE_F8_E4M3_FNUZ, values, count, bytes);
    case DTYPE_F8_E5M2:
        return round_small(DTYPE_F8_E5M2, values, count, bytes);
    case DTYPE_F8_E5M2_FNUZ:
        return round_small(DTYPE_F8_E5M2_FNUZ, values, count, bytes);
    case DTYPE_F16:
        return round_small(DTYPE_F16, values, count, bytes);
    case DTYPE_BF16:
        return round_small(DTYPE_BF16, values, count, bytes);
    case DTYPE_F32:
        return round_to_float(values, count, bytes);
    default:
        memcpy(bytes, values, count * sizeof *values);
        return 0;
    }
}
