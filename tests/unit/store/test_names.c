#include "store/folder_names.h"
#include "store/names.h"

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
