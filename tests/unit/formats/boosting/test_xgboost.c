#include "tests/unit/formats/files.h"

Test(xgboost, passes_only_whole)
{
    AUTO_BUF struct buf binary = real_file("xgboost.ubj");
    AUTO_BUF struct buf text = real_file("xgboost.json");
    expect_cuts_refused(&binary, "xgboost-ubjson", 0, binary.length - 1);
    expect_cuts_refused(&text, "xgboost-json", 0, text.length - 1);
}

Test(xgboost, may_end_with_another_key_or_a_newline)
{
    cr_expect_eq(CHECK_OF("{\"learner\":{\"attributes\":{}},\"note\":\"}\"}\n").verdict,
                 VERDICT_COMPLETE);
}

Test(xgboost, is_not_seen_in_settings)
{
    cr_expect_null(CHECK_OF("{\"learner\":{\"generic_param\":{\"seed\":\"0\"}}}").format);
}

Test(xgboost, that_is_nested_past_the_limit_has_no_verdict)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "{L\0\0\0\0\0\0\0\7learner");
    for (int i = 0; i < 10000; i++)
        ADD(&file, "[");
    cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_UNKNOWN);
}
