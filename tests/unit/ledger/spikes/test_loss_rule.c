#include "ledger/spikes/loss_rule.h"

#include <criterion/criterion.h>
#include <math.h>

#define POINTS_MAX 400

struct verdicts {
    char text[POINTS_MAX + 1];
};

/* What each point is taken for while it is the newest: `.` nothing, `s` a spike, `S` a lasting one.
 */
static struct verdicts as_it_runs(const struct loss_point *points, size_t count, bool of_validation)
{
    struct verdicts verdicts = {""};
    for (size_t known = 1; known <= count; known++) {
        AUTO_VEC rises found = {0};
        cr_assert_eq(loss_rises_find(points, known, of_validation, &found), 0);
        bool open = found.count && VEC_LAST(&found)->end == known;
        verdicts.text[known - 1] = (char)(!open ? '.' : VEC_LAST(&found)->lasting ? 'S' : 's');
    }
    return verdicts;
}

/* "2 1.5@0.1 nan": losses, some with their learning rates. */
static size_t parse(const char *text, struct loss_point *points)
{
    size_t count = 0;
    for (char *at = (char *)text; *at; count++) {
        points[count].loss = strtod(at, &at);
        points[count].rate = *at == '@' ? strtod(at + 1, &at) : NAN;
    }
    return count;
}

static void expect_verdicts(const char *losses, bool of_validation, const char *expected)
{
    struct loss_point points[POINTS_MAX];
    struct verdicts verdicts = as_it_runs(points, parse(losses, points), of_validation);
    cr_expect_str_eq(verdicts.text, expected, "%s gave %s, not %s", losses, verdicts.text,
                     expected);
}

static size_t onset_of(const char *losses)
{
    struct loss_point points[POINTS_MAX];
    AUTO_VEC rises found = {0};
    cr_assert_eq(loss_rises_find(points, parse(losses, points), false, &found), 0);
    return found.count ? VEC_LAST(&found)->first : 0;
}

Test(loss_rule, a_jump_is_a_spike_at_once_and_proof_when_it_stays)
{
    expect_verdicts("2 1.2 .8 .6 .5 5 7 6.9 7", false, ".....ssSS");
    expect_verdicts("2 1.2 .8 .6 .5 2.3 2.3 2.3", false, ".....ssS");
    expect_verdicts("2 1.5 40 400 4000", false, "..ssS");
    expect_verdicts("2 1.2 .8 .6 .5 nan nan nan", false, ".....ssS");
    expect_verdicts("2.51 2.5 2.52 2.49 2.5 7 7 7", false, ".....ssS");
    expect_verdicts("-1 -2 -2.5 -2.7 -2.8 9 9 9", false, ".....ssS");
    expect_verdicts("1 .1 0 0 0 3 3 3", false, ".....ssS");
}

Test(loss_rule, a_small_rise_counts_if_it_stays_and_undoes_the_learning)
{
    expect_verdicts("1.8 1.79 1.78 1.74 1.67 1.58 1.47 1.29 1.82 1.79 1.8", false, "..........S");
    expect_verdicts("10 6 4 3 2.5 2.2 2.1 2 5 5 5", false, "..........S");
    expect_verdicts("10 6 4 3 2.5 2.2 2.1 2 2.6 2.6 2.6 2.6", false, "............");
}

Test(loss_rule, a_spike_that_the_run_comes_back_from_is_never_proof)
{
    expect_verdicts("2 1.2 .8 .6 .5 9 .5 .45", false, ".....s..");
    expect_verdicts("2 1.2 .8 .6 .5 3 9 2 .55", false, ".....sss.");
    expect_verdicts("2 1.2 .8 .6 .5 90 30 9 4 2 1 .6", false, ".....ssssss.");
}

Test(loss_rule, a_spike_in_the_past_does_not_hide_the_next)
{
    expect_verdicts("2 1.2 .8 .6 .5 900 .5 .45 .4 3 3 3", false, ".....s...ssS");
}

Test(loss_rule, a_gradual_rise_is_traced_to_its_start)
{
    cr_expect_eq(onset_of("2 1.2 .8 .6 .5 .5 .7 1 1.4 2 2.8 4 5.5"), 6);
    cr_expect_eq(
        onset_of("3 2 1.8 1.7 1.65 1.6 1.58 1.56 1.54 1.52 1.5 1.49 1.48 1.47 1.46 1.45 1.44 "
                 "1.43 1.5 1.52 1.56 1.62 1.64 1.68 nan"),
        18);
    cr_expect_eq(onset_of("2 1.2 .8 .6 .5 .48 .5 .53 30"), 8);
}

Test(loss_rule, a_warm_up_is_no_spike)
{
    expect_verdicts("2.3 2.4 2.6 2.7 2.5 2.1 1.6 1.2", false, "........");
    expect_verdicts("1 1.3 1.6 2 1.7 1.3 1 .8", false, "........");
    expect_verdicts(".5 .6 .75 .9 .8 .6 .5 .4", false, "........");
}

Test(loss_rule, a_restart_of_the_rate_is_no_spike)
{
    expect_verdicts("2 1.2 .7 .4 .3 .8 .6 .4 .25 .2 .6 .45 .3", false, ".............");
    expect_verdicts("1@.1 .6@.07 .3@.03 .1@.01 .05@.001 .9@.1 .9@.1 .9@.09", false, "........");
    expect_verdicts("1@.1 .6@.07 .3@.03 .1@.01 .05@.001 9@.1 9@.1 9@.09", false, ".....ssS");
    expect_verdicts("1@.1 .6@.1 .3@.1 .1@.1 .05@.1 1@10 1@10 1@10", false, ".....ssS");
}

Test(loss_rule, overfitting_is_no_spike_but_a_jump_of_the_validation_loss_is)
{
    expect_verdicts(".9 .6 .5 .45 .5 .6 .75 .95 1.2 1.5 1.9 2.4", true, "............");
    expect_verdicts(".9 .6 .5 .45 .5 4 4 4", true, ".....ssS");
}

Test(loss_rule, a_nan_that_stands_for_no_validation_is_passed_over)
{
    expect_verdicts("nan 1 nan .8 nan .7 nan", true, ".......");
}

static double normal(unsigned short seed[3])
{
    return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

/* Of 60 noisy points, followed by a divergence that must be found. */
static struct verdicts of_noisy_run(double noise, unsigned short seed[3])
{
    struct loss_point points[66];
    for (int i = 0; i < 66; i++)
        points[i] = (struct loss_point){
            (i < 60 ? 0.3 + 2 * exp(-i / 10.0) : 10) * exp(noise * normal(seed)), NAN};
    struct verdicts verdicts = as_it_runs(points, 66, false);
    cr_expect(verdicts.text[65] != '.', "%s", verdicts.text);
    verdicts.text[60] = '\0';
    return verdicts;
}

Test(loss_rule, noise_of_up_to_a_fifth_is_never_a_spike)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int run = 0; run < 200; run++) {
        struct verdicts verdicts = of_noisy_run(0.001 * run, seed);
        cr_expect_null(strpbrk(verdicts.text, "sS"), "%s", verdicts.text);
    }
}

/* The first few points can be low and smooth by chance. */
Test(loss_rule, wild_noise_is_never_proof_once_it_has_been_seen)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int run = 0; run < 200; run++) {
        struct verdicts verdicts = of_noisy_run(0.2 + 0.001 * run, seed);
        cr_expect_null(strchr(verdicts.text + 12, 'S'), "%s", verdicts.text);
    }
}
