#include "tests/unit/formats/files.h"

#define TREES \
    "tree\nversion=v4\ntree_sizes=999\n\nTree=0\n\n\nend of trees\n\nfeature_importances:\n"

Test(lightgbm, passes_only_with_its_trees_and_parameters)
{
    AUTO_BUF struct buf file = real_file("lightgbm.txt");
    size_t last_line = strstr(file.data, "end of parameters") - file.data;
    expect_cuts_refused(&file, "lightgbm", 0, last_line + strlen("end of parameters") - 1);
}

Test(lightgbm, may_have_edited_trees_and_no_parameters)
{
    cr_expect_eq(CHECK_OF(TREES).verdict, VERDICT_UNKNOWN);
    cr_expect_eq(CHECK_OF(TREES "\npandas_categorical:null\n").verdict, VERDICT_COMPLETE);
    cr_expect_eq(CHECK_OF("tree\nversion=v2\n\nTree=0\n").verdict, VERDICT_UNKNOWN);
}

Test(lightgbm, needs_all_of_its_categories)
{
    cr_expect_eq(CHECK_OF(TREES "\npandas_categorical:[[\"a\"], [").verdict, VERDICT_INCOMPLETE);
}

Test(lightgbm, has_its_marker_found_however_much_follows)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, TREES);
    while (file.length < 9000) {
        ADD(&file, "x");
        cr_assert_neq(check_of(&file, NULL).verdict, VERDICT_INCOMPLETE);
    }
}
