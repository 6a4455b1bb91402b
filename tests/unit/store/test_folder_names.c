#include "store/folder_names.h"

#include <criterion/criterion.h>

Test(folder_names, each_folder_has_its_class)
{
    static const char *const FOLDERS[] = {
        [FOLDER_PLAIN] = "out run_1 resnet50 tmpk3j_x9ab my_tmp version_0 2026-12-25 checkpoints "
                         "tmp-1000 tmp_8f3k2x1 run1-tmp lr0.1_epoch100",
        [FOLDER_TEMP] = "out.tmp 12.orbax-checkpoint-tmp-7 tmp-checkpoint-5 ckpt-1_temp step5-tmp "
                        "tmp_step5 500-partial iter_3-unfinished",
        [FOLDER_NUMBER] = "12 0",
        [FOLDER_STEP] = "iter_0007 epoch=3 step_100",
        [FOLDER_CHECKPOINT] =
            "checkpoint-500 checkpoint_3 global_step9 CKPT+2026-01-01+10-17-03+00 "
            "a--loss=0.5-epoch=1-step=9-last lora-000003-state",
    };
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++)
        for (const char *name = FOLDERS[i], *end; *name; name = end + (*end == ' ')) {
            end = strchrnul(name, ' ');
            cr_expect_eq(folder_classify(name, end - name), i, "%.*s", (int)(end - name), name);
        }
}

Test(folder_names, in_a_store_only_the_top_folder_is_a_step_by_any_number)
{
    enum folder_class class;
    cr_expect_eq(stored_step_folder("snap_3/gpt2/model.pt", false, &class), 6);
    cr_expect_eq(stored_step_folder("/gpt2/model.pt", false, &class), 0);
    cr_expect_eq(stored_step_folder("model3.pt", false, &class), 0);
    cr_expect_eq(stored_step_folder("checkpoints/checkpoint_3/model.pt", false, &class), 24);
}

Test(folder_names, a_date_is_told_from_a_big_step)
{
    cr_expect(folder_has_date("CKPT+2026-01-31+10-17-03"));
    cr_expect(folder_has_date("20260131_101703"));
    cr_expect(folder_has_date("at20260131101703"));
    cr_expect_not(folder_has_date("checkpoint-20260131"));
    cr_expect_not(folder_has_date("step-2026-13-01"));
    cr_expect_not(folder_has_date("step-2000"));
}
