#include "frameworks/progress.h"

#include "frameworks/frameworks.h"

#include <stdio.h>
#include <strings.h>

#define UNRANKED 1000

/* Each list is in order of preference. */
static const char *const epoch_keys[] = {
    "epoch", "current_epoch", "cur_epoch", "curr_epoch", "epoch_idx", "epoch_id", NULL,
};
static const char *const step_keys[] = {
    "global_step", "global_steps", "step",     "current_step", "train_step",
    "iteration",   "iter",         "iter_num", "num_updates",  NULL,
};
static const char *const metric_keys[] = {
    "val_loss",   "valid_loss",  "validation_loss", "loss",      "train_loss", "eval_loss",
    "test_loss",  "val_acc",     "val_accuracy",    "accuracy",  "acc",        "acc1",
    "metric",     "score",       "best_val_loss",   "best_loss", "best_acc",   "best_acc1",
    "best_prec1", "best_metric", "best_score",      NULL,
};
/* Under these, "epoch" and "step" are what was asked for, not what was reached. */
static const char *const setting_words[] = {
    "conf", "cfg", "arg", "opt", "param", "schedul", "setting", "flag", "scaler", "best", NULL,
};

static bool is_under_settings(const char *name, const char *key)
{
    for (const char *const *word = setting_words; *word; word++) {
        const char *found = strcasestr(name, *word);
        if (found && found < key)
            return true;
    }
    return false;
}

/* Lower is better. */
static int rank_of(const char *name, const char *const *keys)
{
    const char *dot = strchr(name, '.'), *key = dot ? dot + 1 : name;
    for (int i = 0; keys[i]; i++)
        if (strcasecmp(key, keys[i]) == 0)
            return is_under_settings(name, key) ? UNRANKED : i + (dot ? 100 : 0);
    return UNRANKED;
}

static const struct scalar *best_of(const struct contents *contents, const char *const *keys)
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

/* A file of settings, or one whose "step" counts something else. */
static bool tells_no_progress(const struct contents *contents)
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
    if (tells_no_progress(contents))
        return progress;
    progress.epoch = count_of(best_of(contents, epoch_keys));
    progress.step = count_of(best_of(contents, step_keys));

    const struct scalar *metric = scalar_with(contents, TRAIT_METRIC);
    if (!metric)
        metric = best_of(contents, metric_keys);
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

int metric_direction(const char *name)
{
    return strcasestr(name, "loss") ? -1 : strcasestr(name, "acc") || strcasestr(name, "prec");
}
