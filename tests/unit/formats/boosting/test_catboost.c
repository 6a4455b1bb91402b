#include "tests/unit/formats/files.h"

Test(catboost, passes_only_whole)
{
    AUTO_BUF struct buf file = real_file("catboost.cbm");
    expect_only_whole_passes(&file, "catboost");
    ADD(&file, "optional parts");
    cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_UNKNOWN);
}

Test(catboost, is_not_seen_in_text)
{
    cr_expect_null(CHECK_OF("CBM1,CBM2\n0.5,0.25\n").format);
}
