#include "ledger/spikes/loss_rule.h"

#include <math.h>

#define NOISE_WINDOW 24
/* A few points cannot show how noisy a run is, so this over their count is assumed on top. */
#define NOISE_ASSUMED 0.5
/* In units of the noise: for one point, for several in a row, and to be above the level at all. */
#define NOISES_ALONE 5
#define NOISES_IN_A_ROW 2.5
#define NOISES_RAISED 1.5

/* What the run was like before one of its points. */
struct past {
    size_t index; /* of that point */
    struct loss_point point;
    double level, noise;
    double early;  /* the loss a tenth of the way into the run */
    double offset; /* is added to a loss before ratios are taken, since it may be 0 or negative */
    double lowest, highest, highest_rate;
    double recent_rate; /* the lowest of the last three */
};

/* Those that were in no spike. */
typedef VEC(struct past) pasts;

static double median_of_three(double a, double b, double c)
{
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

/* The logarithm of a ratio. */
static double rise_between(const struct past *past, double from, double to)
{
    return isnan(to) ? INFINITY : log(fmax(to + past->offset, 1e-300) / (from + past->offset));
}

static double height_of(const struct past *past, double loss)
{
    return rise_between(past, past->level, loss);
}

/* Only the moves upward count, so that learning fast is not taken for noise. */
static double noise_of(const struct past *now, const struct past *calm, size_t count)
{
    size_t moves = MIN(count - 1, NOISE_WINDOW);
    double sum = 0;
    for (const struct past *each = calm + count - moves; each < calm + count; each++)
        if (each->point.loss > each[-1].point.loss)
            sum += pow(rise_between(now, each[-1].point.loss, each->point.loss), 2);
    return hypot(sqrt(sum / (double)MAX(moves, 1)), NOISE_ASSUMED / (double)count);
}

static struct past past_before(const pasts *calm, size_t index, struct loss_point point)
{
    struct past past = {index, point, .lowest = NAN, .highest = NAN, .highest_rate = NAN};
    if (!calm->count)
        return past;
    const struct past *last = VEC_LAST(calm);
    past.lowest = fmin(last->lowest, last->point.loss);
    past.highest = fmax(last->highest, last->point.loss);
    past.highest_rate = fmax(last->highest_rate, last->point.rate);
    past.level = calm->count < 3
                     ? past.highest
                     : median_of_three(last->point.loss, last[-1].point.loss, last[-2].point.loss);
    past.recent_rate = last->point.rate;
    for (size_t back = 1; back < MIN(calm->count, 3); back++)
        past.recent_rate = fmin(past.recent_rate, (last - back)->point.rate);
    past.early = past.level;
    for (size_t i = calm->count / 10; i < MIN(calm->count / 10 + 3, calm->count); i++)
        past.early = fmax(past.early, calm->items[i].point.loss);
    past.offset = past.lowest < 0 ? fmax(past.early - past.lowest, -past.lowest / 4) - past.lowest
                                  : fmax(past.early / 100, 1e-12);
    past.noise = noise_of(&past, calm->items, calm->count);
    return past;
}

/* Whether the loss has given back this share of what the run had gained. */
static bool gave_back(const struct past *past, double loss, double share)
{
    return !(loss - past->level < share * (past->early - past->level));
}

/* The schedule has gone back to a rate that the run had before, and the loss has followed it. */
static bool is_restart(const struct past *onset, const struct past *now)
{
    double rate = fmax(onset->point.rate, now->point.rate);
    return rate > 1.2 * onset->recent_rate && rate <= 2 * onset->highest_rate &&
           rise_between(onset, onset->highest, now->point.loss) < log(1.5);
}

static bool is_spike(const struct past *onset, const struct past *now)
{
    double loss = now->point.loss;
    if (is_restart(onset, now))
        return false;
    if (height_of(onset, loss) >= fmax(NOISES_ALONE * onset->noise, log(1.5)) &&
        gave_back(onset, loss, 0.6))
        return true;
    if (now - onset < RISE_LASTS_FROM - 1)
        return false;
    loss = fmin(loss, fmin(now[-1].point.loss, now[-2].point.loss));
    double height = height_of(onset, loss);
    bool had_gained = height_of(onset, onset->early) >= log(1.2);
    return height >= NOISES_IN_A_ROW * onset->noise &&
           ((height >= log(had_gained ? 1.2 : 1.5) && gave_back(onset, loss, 0.6)) ||
            (height >= log(2) && gave_back(onset, loss, 0.3)));
}

static bool is_raised(const struct past *onset, double loss)
{
    return height_of(onset, loss) > NOISES_RAISED * onset->noise;
}

/* An overfitting model's loss climbs by steps that are each like the last. */
static bool jumps(const struct past *onset)
{
    return rise_between(onset, onset[-1].point.loss, onset->point.loss) >=
           fmax(NOISES_ALONE * onset->noise, log(1.3));
}

/* The point at which a spike began that reaches the last one, or NULL. */
static const struct past *find_onset(const pasts *calm, bool of_validation)
{
    const struct past *now = VEC_LAST(calm), *found = NULL;
    double lowest = INFINITY;
    for (const struct past *onset = now; onset > calm->items && now - onset < RISE_LOOKS_BACK;
         onset--) {
        lowest = fmin(lowest, onset->point.loss);
        if (!is_raised(onset, lowest)) {
            if (found || !(lowest > onset->level))
                break;
        } else if (found ? height_of(onset, onset->point.loss) > log(1.1)
                         : is_spike(onset, now) && (!of_validation || jumps(onset))) {
            found = onset;
        } else if (found) {
            break;
        }
    }
    return found;
}

static bool is_back(const struct past *onset, double loss, double proof)
{
    double allowed = fmin(log(1.25), height_of(onset, proof) / 2);
    return height_of(onset, loss) <= fmax(NOISES_RAISED * onset->noise, allowed) ||
           !gave_back(onset, loss, 0.2);
}

static bool is_falling(const struct past *onset, const struct loss_point *point)
{
    return height_of(onset, point->loss) < 0.9 * height_of(onset, point[-2].loss);
}

/* Follows it from the point `at` that proved it. */
static struct rise follow(const struct past *onset, const struct loss_point *points, size_t count,
                          size_t at)
{
    struct rise rise = {onset->index, at, RISE_OF_LOSS, .usual = onset->level};
    do {
        rise.reached = points[rise.end].loss;
        if (!rise.proof && rise.end + 1 - rise.first >= RISE_LASTS_FROM &&
            !is_falling(onset, &points[rise.end]))
            rise.proof = rise.end;
    } while (++rise.end < count && !is_back(onset, points[rise.end].loss, points[at].loss));
    return rise;
}

int loss_rises_find(const struct loss_point *points, size_t count, bool of_validation, rises *found)
{
    AUTO_VEC pasts calm = {0};
    /* A script may save NaN for the epochs in which it does not validate. */
    bool nan_is_usual = false;
    for (size_t at = 0; at < count; at++) {
        if (isnan(points[at].loss) && (nan_is_usual |= !calm.count))
            continue;
        TRY(VEC_PUSH(&calm, past_before(&calm, at, points[at])));
        const struct past *onset = find_onset(&calm, of_validation);
        if (!onset)
            continue;
        struct rise rise = follow(onset, points, count, at);
        TRY(VEC_PUSH(found, rise));
        nan_is_usual |= isnan(rise.reached);
        calm.count = onset - calm.items;
        at = rise.end - 1;
    }
    return 0;
}
