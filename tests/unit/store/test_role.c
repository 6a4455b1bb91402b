#include "store/role.h"

#include <criterion/criterion.h>

Test(role, a_role_masks_progress_and_keeps_shards)
{
    static const struct {
        const char *path, *role;
        int64_t epoch, step;
    } ROLES[] = {
        {"model.pt", "model.pt", -1, -1},
        {"model.pth.tar-10", "model.pth.tar-#", 10, -1},
        {"checkpoint-500/optimizer.pt", "checkpoint-#/optimizer.pt", -1, 500},
        {"checkpoint-5/model-00001-of-00002.safetensors",
         "checkpoint-#/model-00001-of-00002.safetensors", -1, 5},
        {"checkpoint-5/rng_state_5.pth", "checkpoint-#/rng_state_5.pth", -1, 5},
        {"checkpoints/checkpoint_1/optimizer_1.bin", "checkpoints/checkpoint_#/optimizer_1.bin", -1,
         1},
        {"epoch=3-step=90.ckpt", "epoch=#-step=#.ckpt", 3, 90},
        {"weights.02-0.52.hdf5", "weights.#-#.hdf5", 2, -1},
        {"resnet50_epoch7_loss0.31.h5", "resnet50_epoch#_loss#.h5", 7, -1},
        {"ckpt-4.data-00000-of-00001", "ckpt-#.data-00000-of-00001", -1, 4},
        {"__1_0.distcp", "__1_0.distcp", -1, -1},
        {"model_rank3.pt", "model_rank3.pt", -1, -1},
        {"seed_1.pt", "seed_1.pt", -1, -1},
        {"12/default/_METADATA", "#/default/_METADATA", -1, 12},
    };
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
        CLEANUP(role_free) struct role role;
        cr_assert_eq(role_of(ROLES[i].path, &role), 0);
        cr_expect_str_eq(role.name, ROLES[i].role, "%s is %s", ROLES[i].path, role.name);
        cr_expect(role.epoch == ROLES[i].epoch && role.step == ROLES[i].step, "%s", ROLES[i].path);
    }
}
