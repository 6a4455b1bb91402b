#include "tests/unit/formats/files.h"

Test(sb3, passes_only_whole)
{
    AUTO_BUF struct buf file = real_file("sb3.zip");
    expect_cuts_refused(&file, "sb3", file.length - 2000, file.length - 1);
}

Test(sb3, whose_save_raised_is_incomplete)
{
    AUTO_BUF struct buf file = real_file("sb3-raised.zip");
    cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_INCOMPLETE);
}

Test(sb3, of_an_early_release_has_no_version)
{
    AUTO_BUF struct buf file = {0};
    add_zip(&file, false, (struct member[]){MEMBER("data", "{}"), MEMBER("policy.pth", "x"), {0}});
    struct check check = check_of(&file, NULL);
    cr_expect(check.verdict == VERDICT_COMPLETE && check.last_part == LAST_PART_MISSING);
}
