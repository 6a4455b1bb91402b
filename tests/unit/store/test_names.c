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
         "__0_0.distcp m.gguf ckpt-1.data-00000-of-00001 login.pt a.nemo a.UBJ a.pdparams "
         "A.SAFETENSORS a.cbsnapshot net.pt.gz model.pkl.zst best_model.zip"},
        {NAME_WEAK, "pytorch_model.bin a.pkl a.npz a.tar"},
        {NAME_COMPANION, "config.json trainer_state.json latest .metadata ckpt-1.index "
                         "model.safetensors.index.json"},
        {NAME_SIDECAR, "meta.json hparams.yaml notes.txt"},
        {NAME_TEMP, "model.pt.tmp model.pt.part model.tmp.pt .model.pt.Xy12ab .tmpAb12Cd "
                    "tmpk3j_x9ab.pt x.tempstate123 loss=0.5-unfinished"},
        {NAME_IGNORED, "train.log model.pth.log log.txt events.out.tfevents.1.host model.pt.lock "
                       "runs.db a.py .ckptsafe train.log.gz a.csv.gz"},
        {NAME_OTHER, "snapshot weights.dat images.zip a.pkl.gz"},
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

Test(names, a_marker_names_its_checkpoint)
{
    cr_expect_eq(name_marks_as_unfinished("step=3-unfinished"), 6);
    cr_expect_eq(name_marks_as_unfinished("a.in_progress"), 1);
    cr_expect_eq(name_marks_as_unfinished("unfinished"), 0);
    cr_expect_eq(name_marks_as_unfinished("a-finished"), 0);
}
