#include "frameworks/progress.h"
#include "tests/unit/formats/files.h"

static struct progress progress_of(const char *json)
{
    AUTO_CONTENTS struct contents contents =
        contents_of(&(struct buf){.data = (char *)json, .length = strlen(json)});
    return progress_of_contents(&contents);
}

Test(progress, of_a_trainer_is_its_epoch_step_and_last_loss)
{
    struct progress progress = progress_of(
        "{\"best_metric\": null, \"epoch\": 1.5, \"global_step\": 30, \"log_history\": [{\"loss\": "
        "2.5, \"step\": 10}, {\"loss\": 1e-1, \"step\": 20}, {\"eval_loss\": NaN}], \"max_steps\": "
        "99}");
    cr_expect(progress.epoch == 1.5 && progress.step == 30 && progress.metric == 0.1);
    cr_expect_str_eq(progress.metric_name, "loss");
}

Test(progress, is_not_read_from_settings_schedulers_or_parameters)
{
    struct progress progress = progress_of(
        "{\"num_epochs\": 9, \"max_steps\": 9, \"last_epoch\": 9, \"args\": {\"epoch\": 9}, "
        "\"lr_scheduler\": {\"step\": 9}, \"state\": {\"0\": {\"step\": 9}}}");
    cr_expect(isnan(progress.epoch) && isnan(progress.step) && isnan(progress.metric));
    cr_expect(isnan(progress_of("{\"epoch\": 90, \"batch_size\": 32}").epoch));
}

Test(progress, prefers_the_top_level)
{
    struct progress progress = progress_of("{\"meta\": {\"epoch\": 1, \"iter\": 5}, \"epoch\": 2}");
    cr_expect(progress.epoch == 2 && progress.step == 5);
}

Test(progress, is_found_deep_under_keys_that_speak_of_state)
{
    struct progress progress =
        progress_of("{\"extra_state\": {\"train_iterator\": {\"epoch\": 3}, \"val_loss\": 0.5}, "
                    "\"callbacks\": {\"early\": {\"step\": 9}}}");
    cr_expect(progress.epoch == 3 && isnan(progress.step) && progress.metric == 0.5);
    progress = progress_of(
        "{\"state\": {\"timestamp\": {\"iteration\": 0, \"epoch\": 2, \"batch\": 80}}}");
    cr_expect(progress.epoch == 2 && progress.step == 80);
}

Test(progress, counts_the_optimizers_steps_before_the_batches)
{
    cr_expect_eq(progress_of("{\"iter_num\": 800, \"step_count\": 100}").step, 100);
}

Test(progress, is_read_from_the_top_level_of_yaml)
{
    struct progress progress =
        progress_of("---\r\nmodel:\r\n  step: 9\r\n'epoch': \"4\"\r\nloss: 1.5e-1 # mean");
    cr_expect(progress.epoch == 4 && isnan(progress.step) && progress.metric == 0.15);
    cr_expect(isnan(progress_of("Training log\nepoch: 4\n").epoch));
}
