#include "fold/evidence/file_metrics.h"
#include "tests/unit/formats/files.h"

static void expect_of_json(const char *json, const char *expected)
{
    AUTO_CONTENTS struct contents contents =
        contents_of(&(struct buf){.data = (char *)json, .length = strlen(json)});
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUF struct buf text = {0};
    struct saved_metrics found;
    cr_assert_eq(file_metrics_of(&contents, &arena, &found), 0);
    VEC_EACH (saved, &found) {
        buf_printf(&text, "%s%s=%g", text.length ? " " : "", saved->metric.name,
                   saved->metric.value);
        if (!isnan(saved->step))
            buf_printf(&text, "@%g", saved->step);
    }
    cr_expect_str_eq(buf_text(&text), expected, "%s", buf_text(&text));
}

static void expect_of_name(const char *path, const char *expected)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUF struct buf text = {0};
    AUTO_VEC metrics list = {0};
    cr_assert_eq(file_metrics_add_named(path, &arena, &list), 0);
    VEC_EACH (metric, &list)
        buf_printf(&text, "%s%s=%g", text.length ? " " : "", metric->name, metric->value);
    cr_expect_str_eq(buf_text(&text), expected, "%s gave '%s'", path, buf_text(&text));
}

Test(file_metrics, are_all_numbers_but_counts_and_settings)
{
    expect_of_json(
        "{\"epoch\": 3, \"seed\": 1, \"max_steps\": 9, \"epoch_loss\": 0.5, \"wobble\": 7, "
        "\"args\": {\"loss\": 1}, \"model\": {\"scale\": 2}, \"scaler\": {\"scale\": 8}}",
        "epoch_loss=0.5 wobble=7");
}

Test(file_metrics, lose_the_keys_that_only_hold_them)
{
    expect_of_json("{\"metrics\": {\"mAP@0.5\": 0.4, \"val\": {\"loss\": 1, \"odd\": 2}}, "
                   "\"extra_state\": {\"val/acc\": 0.9}, \"losses\": {\"0\": 3}}",
                   "mAP@0.5=0.4 val.loss=1 val.odd=2 val/acc=0.9");
}

Test(file_metrics, of_a_log_are_the_last_of_each_name_with_their_steps)
{
    expect_of_json(
        "{\"best_metric\": 1, \"log_history\": [{\"loss\": 3, \"step\": 10}, "
        "{\"epoch\": 1, \"eval_loss\": 2.5, \"step\": 10}, {\"step\": 20, \"loss\": 2}]}",
        "loss=2@20 eval_loss=2.5@10");
}

Test(file_metrics, are_read_from_names)
{
    expect_of_name("epoch=3-step=90-val_loss=0.45-val_f1=0.91.ckpt", "val_loss=0.45 val_f1=0.91");
    expect_of_name("model_epoch3_val_acc_0.91_loss0.2.pt", "val_acc=0.91 loss=0.2");
    expect_of_name("best_model_my_odd_one=-1.5_lr=1.0e-05.pt", "my_odd_one=-1.5 lr=1e-05");
    expect_of_name("run--val_loss=0.4500-epoch=2/weights/x.distcp", "val_loss=0.45");
    expect_of_name("weights.02-0.45.hdf5", "");
    expect_of_name("llama-3.1-8b_v1.5_acc1_top5.pt", "");
}
