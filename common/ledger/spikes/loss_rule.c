#include "ledger/spikes/loss_rule.h"

#include <math.h>

#define NOISE_WINDOW 24
#define LEVEL_WINDOW 5
#define RUN_UP_MAX 16
/* A few points cannot show how noisy a run is. So what they show is raised by a share, and some
 * more is assumed: these, divided by their count. */
#define NOISE_DOUBT 4
#define NOISE_ASSUMED 0.5
/* In units of the noise: for one point, for several in a row, for those that prove that it lasts,
 * and to be above the level at all. */
#define NOISES_ALONE 5
#define NOISES_IN_A_ROW 3
#define NOISES_IN_PROOF 4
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

static int compare_losses(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of the last few, unless the last two are below it or the loss is falling smoothly. */
static double level_of(const pasts *calm)
{
    double recent[LEVEL_WINDOW];
    size_t count = MIN(calm->count, LEVEL_WINDOW);
    bool falls = true;
    for (size_t back = 0; back < count; back++) {
        recent[back] = calm->items[calm->count - 1 - back].point.loss;
        falls &= !back || recent[back] >= recent[back - 1];
    }
    double of_last_two = fmax(recent[0], recent[count > 1]);
    qsort(recent, count, sizeof *recent, compare_losses);
    return falls ? recent[0] : fmin(recent[count / 2], of_last_two);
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
    double seen = sqrt(sum / (double)MAX(moves, 1));
    return hypot(seen * (1 + NOISE_DOUBT / (double)count), NOISE_ASSUMED / (double)count);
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
    past.level = level_of(calm);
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

/* A loss often creeps up before it bursts. The creep would not count alone, but now it does. */
static const struct past *start_of_run_up(const pasts *calm, const struct past *burst,
                                          ptrdiff_t longest)
{
    const struct past *start = burst;
    double lowest = NAN, last = burst[-1].point.loss;
    for (const struct past *past = burst - 1; past > calm->items && burst - past <= longest;
         past--) {
        lowest = fmin(lowest, past->point.loss);
        if (is_raised(past, lowest) && height_of(past, last) > log(1.1) &&
            gave_back(past, last, 0.1))
            start = past;
    }
    return start;
}

/* The point at which a spike began that reaches the last one, or NULL. */
static const struct past *find_onset(const pasts *calm, bool of_validation)
{
    const struct past *now = VEC_LAST(calm);
    double lowest = NAN;
    for (const struct past *onset = now; onset > calm->items && now - onset < RISE_LOOKS_BACK;
         onset--) {
        lowest = fmin(lowest, onset->point.loss);
        if (lowest <= onset->level || !is_raised(onset, lowest) || !is_spike(onset, now) ||
            (of_validation && !jumps(onset)))
            continue;
        return start_of_run_up(calm, onset, of_validation ? 2 : RUN_UP_MAX);
    }
    return NULL;
}

static bool is_back(const struct past *onset, double loss, double proof)
{
    double allowed = fmin(log(1.25), height_of(onset, proof) / 2);
    return height_of(onset, loss) <= fmax(NOISES_RAISED * onset->noise, allowed) ||
           !gave_back(onset, loss, 0.2);
}

/* This point and the two before it are far above the noise, and not on their way down. */
static bool proves_lasting(const struct past *onset, const struct loss_point *point)
{
    double now = height_of(onset, point->loss), before = height_of(onset, point[-1].loss),
           earlier = height_of(onset, point[-2].loss);
    return fmin(now, fmin(before, earlier)) >= NOISES_IN_PROOF * onset->noise &&
           now >= 0.95 * fmax(before, earlier);
}

/* Follows it from the point `at` that proved it. */
static struct rise follow(const struct past *onset, const struct loss_point *points, size_t count,
                          size_t at)
{
    struct rise rise = {onset->index, at, RISE_OF_LOSS, .usual = onset->level};
    do {
        rise.reached = points[rise.end].loss;
        rise.lasting |= rise.end + 1 - rise.first >= RISE_LASTS_FROM &&
                        proves_lasting(onset, &points[rise.end]);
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
