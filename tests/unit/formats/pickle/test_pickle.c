#include "tests/unit/formats/files.h"

Test(pickle, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, STATE_DICT);
    for (struct buf cut = file; --cut.length > 64;)
        cr_assert_eq(check_of(&cut, NULL).verdict, VERDICT_INCOMPLETE);
    file.length = 0;
    ADD(&file, "\x80\4\x95\x0e\0\0\0\0\0\0\0}\x94\x8c\5epoch\x94K\3s.");
    expect_only_whole_passes(&file, "pickle");
}

Test(pickle, may_be_followed_by_more_pickles_or_by_anything)
{
    cr_expect_eq(CHECK_OF(STATE_DICT STATE_DICT).verdict, VERDICT_COMPLETE);
    cr_expect_eq(CHECK_OF(STATE_DICT "raw bytes").verdict, VERDICT_COMPLETE);
    cr_expect_eq(CHECK_OF(STATE_DICT "\x80\2](K\1K\2K\3K\4").verdict, VERDICT_INCOMPLETE);
}

Test(pickle, is_not_seen_in_text)
{
    cr_expect_null(CHECK_OF("(a remark in brackets)").format);
    cr_expect_null(CHECK_OF("checkpoint-500\n").format);
    cr_expect_eq(CHECK_OF("\x80\4garbage with no newline").verdict, VERDICT_UNKNOWN);
}

Test(pickle, is_not_proven_cut_in_noise_that_starts_like_one)
{
    unsigned seed = 1;
    char noise[64] = "\x80";
    for (int round = 0; round < 100000; round++) {
        noise[1] = (char)(2 + round % 4);
        for (size_t i = 2; i < sizeof noise; i++)
            noise[i] = (char)(rand_r(&seed) >> 8);
        struct buf file = {.data = noise, .length = sizeof noise};
        cr_assert_neq(check_of(&file, NULL).verdict, VERDICT_INCOMPLETE, "round %d", round);
    }
}
