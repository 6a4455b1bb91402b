#include "frameworks/progress.h"

#include "frameworks/frameworks.h"

#include <stdio.h>
#include <strings.h>

#define UNRANKED 1000

/* Each list is in order of preference. */
static const char EPOCH_KEYS[] =
    "epoch current_epoch cur_epoch curr_epoch epoch_idx epoch_id epoch_num epochs_run epochs_done "
    "epochs_trained completed_epochs ss_epoch";
static const char STEP_KEYS[] =
    "global_step global_steps step current_step train_step training_step step_count optimizer_step "
    "completed_steps iteration iter iter_num current_iter num_updates num_timesteps ss_steps";
static const char METRIC_KEYS[] =
    "val_loss valid_loss validation_loss loss train_loss eval_loss test_loss val_acc val_accuracy "
    "accuracy acc acc1 metric score fitness wer cer best_val_loss best_loss best_acc best_acc1 "
    "best_prec1 best_metric best_score best_fitness";
/* Keys that are made of these hold the state of the run itself. */
static const char STATE_WORDS[] =
    "state extra train training trainer progress meta metadata timestamp iterator reporter counter "
    "counters status info runner engine dict";
/* Under these, "epoch" and "step" are what was asked for, not what was reached. */
static const char *const setting_words[] = {
    "conf", "cfg", "arg", "opt", "param", "schedul", "setting", "flag", "scaler", "best", NULL,
};

bool key_is_under_settings(const char *name, const char *key)
{
    for (const char *const *word = setting_words; *word; word++) {
        const char *found = strcasestr(name, *word);
        if (found && found < key)
            return true;
    }
    return false;
}

/* The word's place in a list between spaces, or UNRANKED. */
static int place_among(const char *words, const char *word, size_t length)
{
    for (int place = 0; *words; place++) {
        size_t own = strcspn(words, " ");
        if (own == length && strncasecmp(words, word, length) == 0)
            return place;
        words += own + (words[own] == ' ');
    }
    return UNRANKED;
}

bool key_holds_run_state(const char *name, const char *key)
{
    for (size_t length; name < key; name += length + 1)
        if (place_among(STATE_WORDS, name, length = strcspn(name, "._")) == UNRANKED)
            return false;
    return true;
}

/* Lower is better. */
static int rank_of(const char *name, const char *keys)
{
    const char *dot = strrchr(name, '.'), *key = dot ? dot + 1 : name;
    int depth = !dot ? 0 : dot == strchr(name, '.') ? 1 : 2;
    int place = place_among(keys, key, strlen(key));
    if (place == UNRANKED || key_is_under_settings(name, key) ||
        (depth > 1 && !key_holds_run_state(name, key)))
        return UNRANKED;
    return place + 100 * depth;
}

static const struct scalar *best_of(const struct contents *contents, const char *keys)
{
    const struct scalar *best = NULL;
    int best_rank = UNRANKED;
    VEC_EACH (scalar, &contents->scalars) {
        int rank = rank_of(scalar->name, keys);
        if (rank < best_rank) {
            best = scalar;
            best_rank = rank;
        }
    }
    return best;
}

static const struct scalar *scalar_with(const struct contents *contents, enum trait trait)
{
    VEC_EACH (scalar, &contents->scalars)
        if (framework_with(trait, scalar->name))
            return scalar;
    return NULL;
}

bool contents_tell_no_progress(const struct contents *contents)
{
    VEC_EACH (tensor, &contents->tensors)
        if (framework_with(TRAIT_NO_PROGRESS_KEY, tensor->name))
            return true;
    VEC_EACH (scalar, &contents->scalars)
        if (!contents->tensors.count && str_equal(scalar->name, "batch_size"))
            return true;
    return false;
}

static double count_of(const struct scalar *scalar)
{
    return scalar && scalar->value >= 0 && scalar->value < 1e15 ? scalar->value : NAN;
}

struct progress progress_of_contents(const struct contents *contents)
{
    struct progress progress = NO_PROGRESS;
    if (contents_tell_no_progress(contents))
        return progress;
    progress.epoch = count_of(best_of(contents, EPOCH_KEYS));
    const struct scalar *step = scalar_with(contents, TRAIT_STEP);
    progress.step = count_of(step ? step : best_of(contents, STEP_KEYS));

    const struct scalar *metric = scalar_with(contents, TRAIT_METRIC);
    if (!metric)
        metric = best_of(contents, METRIC_KEYS);
    if (!metric)
        metric = scalar_with(contents, TRAIT_METRIC_FALLBACK);
    if (metric) {
        const char *dot = strrchr(metric->name, '.');
        snprintf(progress.metric_name, sizeof progress.metric_name, "%s",
                 dot ? dot + 1 : metric->name);
        progress.metric = metric->value;
    }
    return progress;
}

void progress_fill(struct progress *progress, const struct progress *other)
{
    progress->epoch = isnan(progress->epoch) ? other->epoch : progress->epoch;
    progress->step = isnan(progress->step) ? other->step : progress->step;
    if (!*progress->metric_name) {
        progress->metric = other->metric;
        memcpy(progress->metric_name, other->metric_name, sizeof other->metric_name);
    }
}

bool key_is_count(const char *key)
{
    return place_among(EPOCH_KEYS, key, strlen(key)) != UNRANKED ||
           place_among(STEP_KEYS, key, strlen(key)) != UNRANKED;
}
