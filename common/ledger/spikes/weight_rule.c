#include "ledger/spikes/weight_rule.h"

/* Times the largest change so far: to be a spike, and to be a part of its run-up. */
#define CHANGES_IN_A_SPIKE 3
#define CHANGES_RAISED 1.5
/* A move of less than this share of the weights' size is taken to spoil nothing. A fine-tune moves
 * so little that less will do there, after a far bigger leap. */
#define MOVE_MIN 0.25
#define MOVE_MIN_IN_A_LEAP 0.05
#define CHANGES_IN_A_LEAP 20
/* Before there has been any change to go by, only weights that grow this many times count. */
#define GROWTH_AT_FIRST 30
#define GROWTH_LASTING 2
#define GROWTH_BACK 1.25

struct move {
    size_t index;
    struct weight_point point;
    double change, stride;          /* from the last point that was in no spike */
    double largest, longest_stride; /* before this one */
};

typedef VEC(struct move) moves;

/* An estimate of the root of the mean square of the weights' differences. */
static double distance_between(const struct weight_sketch *a, const struct weight_sketch *b)
{
    double sum = 0;
    for (size_t i = 0; i < SKETCH_SIZE; i++)
        sum += pow(a->values[i] - b->values[i], 2);
    return fmax(sqrt(sum), fabs(a->size - b->size));
}

static struct move move_to(const moves *calm, size_t index, struct weight_point point)
{
    if (!calm->count)
        return (struct move){index, .point = point};
    const struct move *last = VEC_LAST(calm);
    return (struct move){index,
                         point,
                         distance_between(last->point.sketch, point.sketch),
                         point.count - last->point.count,
                         fmax(last->largest, last->change),
                         fmax(last->longest_stride, last->stride)};
}

/* Weights move further in a longer time, as between the saves of a best model. */
static double usual_change(const struct move *onset, const struct move *move)
{
    return onset->largest *
           (onset->longest_stride > 0 ? fmax(1, move->stride / onset->longest_stride) : 1);
}

static double growth_of(const struct weight_sketch *before, const struct weight_sketch *now)
{
    return fmax(now->size / before->size, before->size / now->size);
}

static bool is_spike(const moves *calm, const struct move *onset, const struct move *now)
{
    const struct weight_sketch *before = onset[-1].point.sketch;
    if (!onset->largest)
        return onset == now && now->point.sketch->size >= GROWTH_AT_FIRST * before->size;
    /* In a warm-up each change is bigger than the last, but only in step with the run's length. */
    double warm_up =
        (double)(2 * (now - calm->items) - 1) / (double)(2 * (onset - calm->items) - 3);
    double times = now->change / (warm_up * usual_change(onset, now));
    return times >= CHANGES_IN_A_SPIKE &&
           distance_between(before, now->point.sketch) >=
               (times >= CHANGES_IN_A_LEAP ? MOVE_MIN_IN_A_LEAP : MOVE_MIN) * before->size;
}

static const struct move *find_onset(const moves *calm)
{
    const struct move *now = VEC_LAST(calm), *found = NULL;
    for (const struct move *onset = now;
         onset > calm->items && now - onset < RISE_LOOKS_BACK &&
         onset->change > CHANGES_RAISED * usual_change(onset, onset);
         onset--)
        found = is_spike(calm, onset, now) ? onset : found;
    return found;
}

/* They are where they could have drifted to at the usual pace. */
static bool is_back(const struct move *onset, const struct weight_sketch *now, size_t later)
{
    const struct weight_sketch *before = onset[-1].point.sketch;
    double drift =
        fmax(CHANGES_RAISED * onset->largest * (double)later, MOVE_MIN_IN_A_LEAP * before->size);
    return growth_of(before, now) <= GROWTH_BACK && distance_between(before, now) <= drift;
}

static struct rise follow(const struct move *onset, const struct move *proof,
                          const struct weight_point *points, size_t count)
{
    const struct weight_sketch *before = onset[-1].point.sketch, *now;
    struct rise rise = {onset->index, proof->index, RISE_OF_CHANGE, onset->largest / before->size,
                        .reached = proof->change / before->size};
    do {
        now = points[rise.end].sketch;
        rise.lasting |=
            rise.end + 1 - rise.first >= RISE_LASTS_FROM &&
            growth_of(before, now) >= GROWTH_LASTING &&
            growth_of(before, now) >= 0.9 * growth_of(before, points[rise.end - 2].sketch);
    } while (++rise.end < count &&
             !is_back(onset, points[rise.end].sketch, rise.end + 1 - rise.first));
    if (growth_of(before, now) > GROWTH_BACK)
        rise = (struct rise){rise.first,   rise.end,  RISE_OF_SIZE,
                             before->size, now->size, rise.lasting};
    return rise;
}

int weight_rises_find(const struct weight_point *points, size_t count, rises *found)
{
    AUTO_VEC moves calm = {0};
    for (size_t at = 0; at < count; at++) {
        if (!calm.count && !points[at].sketch->size) /* zeros, to which nothing has a ratio */
            continue;
        TRY(VEC_PUSH(&calm, move_to(&calm, at, points[at])));
        const struct move *onset = find_onset(&calm);
        if (!onset)
            continue;
        TRY(VEC_PUSH(found, follow(onset, VEC_LAST(&calm), points, count)));
        calm.count = onset - calm.items;
        at = VEC_LAST(found)->end - 1;
    }
    return 0;
}
