#include "ledger/metric_names.h"

#include <criterion/criterion.h>

static void expect_direction(const char *const *names, int direction)
{
    for (; *names; names++)
        cr_expect_eq(metric_direction(*names), direction, "%s", *names);
}

Test(metric_names, say_which_way_is_better_or_nothing)
{
    expect_direction((const char *[]){"loss", "val/box_loss", "valLoss", "top1_error", "eval_wer",
                                      "dice_loss", "FID", "val_rmse", "perplexity", NULL},
                     -1);
    expect_direction((const char *[]){"acc1", "val_accuracy", "eval_f1", "mAP@0.5", "rougeL", "r2",
                                      "best_prec1", "mean_reward", "eval_matthews_correlation",
                                      NULL},
                     1);
    expect_direction((const char *[]){"score", "metric", "wobble", "loss_scale", "neg_log_loss",
                                      "grad_norm", "accumulation", "reward_std", "lr", NULL},
                     0);
}

Test(metric_names, only_a_loss_that_training_lowers_shows_a_divergence)
{
    cr_expect(metric_shows_divergence("loss") && metric_shows_divergence("val_mse"));
    for (const char *const *name = (const char *[]){"best_loss", "g_loss", "lossD", "value_loss",
                                                    "accuracy", "wer", NULL};
         *name; name++)
        cr_expect_not(metric_shows_divergence(*name), "%s", *name);
}
