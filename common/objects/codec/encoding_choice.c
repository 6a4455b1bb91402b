#include "objects/codec/encoding_choice.h"

#include <math.h>
#include <pthread.h>

/* The sample is runs of neighbouring elements, spread over the chunk. */
#define RUNS 32
#define RUN ((size_t)32)
#define SAMPLE (RUNS * RUN)
/* In bits per byte: above this, a plane shrinks too little to be worth the decoding. */
#define NOISE 6.9F
/* A delta slows every read, so it has to beat this share of the plain size. */
#define DELTA_WORTH 0.98F

struct histogram {
    uint16_t count[256];
    size_t total;
};

static float weighted_log[SAMPLE * WIDTH_MAX + 1];

static void fill_logs(void)
{
    for (size_t n = 1; n < COUNT_OF(weighted_log); n++)
        weighted_log[n] = (float)n * log2f((float)n);
}

static void histogram_add(struct histogram *histogram, const uint8_t *bytes, size_t count,
                          size_t stride)
{
    for (size_t i = 0; i < count; i++)
        histogram->count[bytes[i * stride]]++;
    histogram->total += count;
}

/* Bits per byte, with the Miller-Madow correction for a small sample. */
static float entropy(const struct histogram *histogram)
{
    float sum = weighted_log[histogram->total];
    int seen = 0;
    for (size_t value = 0; value < 256; value++) {
        sum -= weighted_log[histogram->count[value]];
        seen += histogram->count[value] > 0;
    }
    return (sum + (float)(seen - 1) * 0.72F) / (float)histogram->total;
}

/* Returns the number of elements taken. */
static size_t take_sample(uint8_t *sample, const uint8_t *bytes, size_t count, size_t width)
{
    if (count <= SAMPLE) {
        memcpy(sample, bytes, count * width);
        return count;
    }
    for (size_t run = 0; run < RUNS; run++)
        memcpy(sample + run * RUN * width, bytes + (count - RUN) * run / (RUNS - 1) * width,
               RUN * width);
    return SAMPLE;
}

/* Huffman cannot go below one bit a byte, and gains little from rows that did not change. */
static bool has_repeats(const uint8_t *plane, const struct histogram *histogram)
{
    for (size_t value = 0; value < 256; value++)
        if (histogram->count[value] * (size_t)5 > histogram->total * 4)
            return true;
    for (size_t at = 0; at + RUN <= histogram->total; at += RUN)
        if (memcmp(plane + at, plane + at + 1, RUN - 1) == 0)
            return true;
    return false;
}

/* Chooses the planes' methods, and returns the expected bits per element. */
static float choose_methods(struct encoding *encoding, const uint8_t *sample, const uint8_t *base,
                            size_t count, bool floating)
{
    uint8_t split[WIDTH_MAX][SAMPLE];
    struct planes planes = {encoding->width, encoding->transform, count, {0}};
    for (unsigned k = 0; k < WIDTH_MAX; k++)
        planes.plane[k] = split[k];
    planes_split(&planes, sample, base);
    float total = 0;
    for (unsigned k = 0; k < encoding->width; k++) {
        struct histogram histogram = {0};
        histogram_add(&histogram, split[k], count, 1);
        float bits = entropy(&histogram);
        encoding->method[k] = !floating || has_repeats(split[k], &histogram) ? METHOD_MATCHES
                              : bits > NOISE                                 ? METHOD_RAW
                                                                             : METHOD_HUFFMAN;
        total += MIN(bits, 8);
    }
    return total;
}

/* Takes the width whose planes are the most predictable, and the most predictable plane for the
 * exponent, which ends an element. */
static void guess_element(struct encoding *encoding, const uint8_t *bytes, size_t length)
{
    uint8_t sample[SAMPLE * WIDTH_MAX];
    size_t size = take_sample(sample, bytes, length / WIDTH_MAX, WIDTH_MAX) * WIDTH_MAX;
    float best = INFINITY;
    encoding->width = 1;
    for (unsigned width = 1; size >= 4 * KIB && width <= WIDTH_MAX; width *= 2) {
        float mean = 0, least = INFINITY;
        unsigned lead = 0;
        for (unsigned k = 0; k < width; k++) {
            struct histogram histogram = {0};
            histogram_add(&histogram, sample + k, size / width, width);
            float bits = entropy(&histogram);
            mean += bits / (float)width;
            if (bits < least) {
                least = bits;
                lead = (k + 1) % width;
            }
        }
        if (mean < best - 0.1F) {
            best = mean;
            *encoding = (struct encoding){.width = width, .lead = lead};
        }
    }
}

struct encoding encoding_choose(const uint8_t *bytes, const uint8_t *base, size_t length,
                                struct element element)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_logs);
    struct encoding plain = {.width = element.width};
    if (!element.width) {
        guess_element(&plain, bytes, length);
        element.floating = plain.width > 1;
    }
    plain.transform = element.floating && plain.width > 1 ? TRANSFORM_ROTATE : TRANSFORM_NONE;
    size_t count = (length - plain.lead) / plain.width;
    if (!count)
        return plain;

    uint8_t sample[SAMPLE * WIDTH_MAX], base_sample[SAMPLE * WIDTH_MAX];
    size_t taken = take_sample(sample, bytes + plain.lead, count, plain.width);
    float bits = choose_methods(&plain, sample, sample, taken, element.floating);
    if (!base)
        return plain;
    struct encoding delta = {plain.width, plain.lead, TRANSFORM_DELTA, {0}};
    take_sample(base_sample, base + plain.lead, count, plain.width);
    return choose_methods(&delta, sample, base_sample, taken, element.floating) < bits * DELTA_WORTH
               ? delta
               : plain;
}
