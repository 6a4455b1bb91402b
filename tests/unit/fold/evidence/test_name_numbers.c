#include "fold/evidence/name_numbers.h"
#include "sys/containers/buf.h"

#include <criterion/criterion.h>

Test(name_numbers, are_told_apart_by_the_words_beside_them)
{
    /* A letter for the unit, which is a capital if it is sure. */
    static const char *const CASES[][2] = {
        {"unet_256_epoch3.pt", " n256 E3"},
        {"3_epoch_500_steps.pt", " e3 s500"},
        {"epoch_3_iter_last.pt", " E3"},
        {"step_10k.pt", " S10000"},
        {"ep2-ba200-rank0.pt", " E2 s200"},
        {"model.txt.snapshot_iter_40", " S40"},
        {"poly.restart.100", " s100"},
        {"checkpoint_7", " S7"},
        {"yolov4_1000.weights", " s1000"},
        {"weights.02-0.52.hdf5", " n2"},
        {"checkpoint-500/optimizer_1.bin", " S500"},
        {"model-00001-of-00002.safetensors", ""},
        {"CKPT+2026-01-01+10-17-03+00/model.ckpt", ""},
        {"net_20260131_101703_4.pt", " n4"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct name_numbers numbers = name_numbers_of(CASES[i][0]);
        AUTO_BUF struct buf found = {0};
        for (struct name_number *each = numbers.items; each < numbers.items + numbers.count; each++)
            buf_printf(&found, " %c%lld", (each->sure ? "NES" : "nes")[each->unit],
                       (long long)each->value);
        cr_expect_str_eq(buf_text(&found), CASES[i][1], "%s:%s", CASES[i][0], buf_text(&found));
    }
}
