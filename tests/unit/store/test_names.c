#include "store/names.h"
#include "store/role.h"
#include "store/settings.h"

#include <criterion/criterion.h>

Test(names, each_name_has_its_class)
{
    static const struct {
        enum name_class class;
        const char *names;
    } CLASSES[] = {
        {NAME_CHECKPOINT,
         "model.pt a.PTH model.pth.tar-10 last.ckpt x.safetensors w.h5 m.keras x.params x.states "
         "__0_0.distcp m.gguf ckpt-1.data-00000-of-00001 login.pt"},
        {NAME_WEAK, "pytorch_model.bin a.pkl a.npz a.tar"},
        {NAME_COMPANION, "config.json trainer_state.json latest .metadata ckpt-1.index "
                         "model.safetensors.index.json"},
        {NAME_SIDECAR, "meta.json hparams.yaml notes.txt"},
        {NAME_TEMP, "model.pt.tmp model.pt.part model.tmp.pt .model.pt.Xy12ab .tmpAb12Cd "
                    "tmpk3j_x9ab.pt x.tempstate123"},
        {NAME_IGNORED, "train.log model.pth.log log.txt events.out.tfevents.1.host model.pt.lock "
                       "runs.db a.py .ckptsafe"},
        {NAME_OTHER, "snapshot weights.dat"},
    };
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++) {
        AUTO_FREE char *names = strdup(CLASSES[i].names);
        for (char *rest = names, *name; (name = strsep(&rest, " "));) {
            cr_expect_eq(name_classify(name), CLASSES[i].class, "%s is %d", name,
                         name_classify(name));
            if (CLASSES[i].class >= NAME_COMPANION)
                cr_expect(name_may_start_resume(name), "%s", name);
        }
    }
}

Test(names, each_folder_has_its_class)
{
    static const char *const FOLDERS[] = {
        [FOLDER_PLAIN] = "out run_1 resnet50 tmpk3j_x9ab my_tmp version_0 2026-12-25 checkpoints",
        [FOLDER_TEMP] = "out.tmp 12.orbax-checkpoint-tmp-7 tmp-checkpoint-5 ckpt-1_temp",
        [FOLDER_NUMBER] = "12 0",
        [FOLDER_STEP] = "iter_0007 epoch=3 step_100",
        [FOLDER_CHECKPOINT] = "checkpoint-500 checkpoint_3 global_step9",
    };
    for (size_t class = 0; class < COUNT_OF(FOLDERS); class ++)
        for (const char *name = FOLDERS[class], *end; *name; name = end + (*end == ' ')) {
            end = strchrnul(name, ' ');
            cr_expect_eq(folder_classify(name, end - name), class, "%.*s", (int)(end - name), name);
        }
}

Test(names, a_role_masks_progress_and_keeps_shards)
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

Test(names, globs_match_the_end_of_a_path)
{
    cr_expect(globs_match("*.foo:*.bar", "/a/b/x.bar"));
    cr_expect(globs_match("cache/*", "/a/cache/deep/x.pt"));
    cr_expect(globs_match("/a/*/x.pt", "/a/b/x.pt"));
    cr_expect_not(globs_match("model*", "/models/x.pt"));
    cr_expect_not(globs_match(NULL, "/a"));
}
