#include "files.h"

#include "formats/parsing/limits.h"
#include "formats/tensors/elements.h"
#include "frameworks/progress.h"

#include <math.h>

static struct progress progress_of(const char *json)
{
    AUTO_CONTENTS struct contents contents =
        contents_of(&(struct buf){.data = (char *)json, .length = strlen(json)});
    return contents_progress(&contents);
}

Test(contents, place_a_tensor_in_either_torch_format)
{
    void (*writers[])(struct buf *) = {add_torch_zip, add_torch_legacy};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        AUTO_BUF struct buf file = {0};
        writers[i](&file);
        AUTO_CONTENTS struct contents contents = contents_of(&file);
        cr_assert_eq(contents.tensors.count, 1);
        const struct tensor *tensor = contents.tensors.items;
        cr_expect_str_eq(tensor->name, "w");
        cr_expect(tensor->dtype == DTYPE_F32 && tensor->storage_length == 8);
        cr_expect_arr_eq(file.data + tensor->storage_offset, ONE_AND_NAN, 8);
        cr_expect_eq(contents_progress(&contents).epoch, 7);
    }
}

Test(contents, of_a_cut_file_name_the_tensor_but_give_it_no_bytes)
{
    AUTO_BUF struct buf file = {0};
    add_torch_legacy(&file);
    file.length--;
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_assert_eq(contents.tensors.count, 1);
    cr_expect_eq(contents.tensors.items[0].storage_length, 0);
}

Test(contents, decode_escaped_names_and_numbers_in_metadata)
{
    AUTO_BUF struct buf file = {0};
    add_safetensors(&file,
                    "{\"__metadata__\":{\"format\":\"pt\",\"epoch\":\"4\"},\"\\u00e9\\n\\ud83d"
                    "\\ude00\":{\"dtype\":\"I8\",\"shape\":[1],\"data_offsets\":[0,1]}}",
                    "", 1);
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_expect_str_eq(contents.tensors.items[0].name, "é\n😀");
    cr_expect_eq(contents_progress(&contents).epoch, 4);
}

Test(contents, end_for_a_pickle_that_holds_itself_or_doubles_at_every_level)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "\x80\2]q\0h\0a");
    for (int i = 0; i < 100; i++)
        ADD(&file, "2\x86");
    ADD(&file, ".");
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_expect_eq(contents.check.verdict, VERDICT_COMPLETE);
}

Test(contents, are_opaque_past_the_depth_limit)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "\x80\2" TENSOR_WITH_KEY("U\0010"));
    for (int i = 0; i <= LIMIT_DEPTH; i++)
        ADD(&file, "\x85");
    ADD(&file, ".");
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_expect(contents.past_limits && !contents.tensors.count);
}

Test(contents, are_opaque_for_a_memo_slot_past_the_limit)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "\x80\2K\1r\xff\xff\xff\x7f.");
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_expect(contents.past_limits && !contents.scalars.count);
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

static struct health health_of(const void *bytes, size_t size, struct tensor tensor, int expected)
{
    struct source source = source_of_memory(bytes, size);
    struct health health;
    tensor.storage_length = size;
    cr_assert_eq(tensor_health(&source, &tensor, &health), expected);
    return health;
}

Test(health, counts_every_bit_pattern_of_the_small_floats)
{
    static const struct {
        enum dtype dtype;
        uint64_t nan, inf;
    } types[] = {
        {DTYPE_F8_E4M3, 2, 0},      {DTYPE_F8_E4M3_FNUZ, 1, 0}, {DTYPE_F8_E5M2, 6, 2},
        {DTYPE_F8_E5M2_FNUZ, 1, 0}, {DTYPE_F16, 2046, 2},       {DTYPE_BF16, 254, 2},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        /* Each 8-bit pattern is alone in its block, so the vector pass has to notice it. */
        size_t size = dtype_size(types[i].dtype);
        AUTO_BUF struct buf data = {0};
        for (uint64_t bits = 0; bits < 1u << 8 * size; bits++)
            add_number(&data, bits, size == 1 ? 1024 : 2);
        struct tensor tensor = {
            .dtype = types[i].dtype, .rank = 1, .shape = {data.length / size}, .stride = {1}};
        struct health health = health_of(data.data, data.length, tensor, 0);
        cr_expect(health.nan == types[i].nan && health.inf == types[i].inf, "%s",
                  dtype_name(types[i].dtype));
    }
}

Test(health, finds_one_nan_wherever_it_is)
{
    float values[700] = {0};
    struct tensor tensor = {.dtype = DTYPE_F32, .rank = 1, .shape = {700}, .stride = {1}};
    for (size_t i = 0; i < COUNT_OF(values); values[i++] = 3e38f) {
        values[i] = -NAN;
        cr_assert_eq(health_of(values, sizeof values, tensor, 0).nan, 1);
    }
}

Test(health, counts_a_view_and_not_its_storage)
{
    double values[] = {NAN, 1, INFINITY, NAN, NAN, 5};
    struct tensor column = {.dtype = DTYPE_F64, .rank = 1, .shape = {2}, .first = 1, .stride = {3}};
    struct tensor wide = {.dtype = DTYPE_F64, .rank = 2, .shape = {3, GIB}, .stride = {1, 0}};
    cr_expect_eq(health_of(values, sizeof values, column, 0).nan, 1);
    cr_expect_eq(health_of(values, sizeof values, wide, 0).inf, GIB);
    column.first = 3;
    health_of(values, sizeof values, column, -ENOTSUP);
}
