#include "tests/unit/formats/files.h"

Test(npz, closed_inside_an_array_is_incomplete)
{
    AUTO_BUF struct buf array = {0};
    add_npy(&array, "'<f4'", "(4,)", 16);
    cr_expect_eq(VERDICT_OF_ZIP({"a.npy", array.data, array.length}), VERDICT_COMPLETE);
    cr_expect_eq(VERDICT_OF_ZIP({"a.npy", array.data, array.length - 1}), VERDICT_INCOMPLETE);
}
