#include "tests/unit/formats/files.h"

Test(dcp_shard, is_incomplete_unless_cut_between_two_archives)
{
    AUTO_BUF struct buf file = {0};
    add_torch_zip(&file);
    size_t one = file.length;
    add_torch_zip(&file);
    add_torch_zip(&file);
    cr_expect_str_eq(check_of(&file, NULL).format, "torch-dcp");
    for (; file.length > 4; file.length--)
        cr_assert_eq(check_of(&file, NULL).verdict,
                     file.length % one ? VERDICT_INCOMPLETE : VERDICT_COMPLETE);
}

Test(keras, needs_its_configuration_and_weights)
{
#define KERAS_START MEMBER("metadata.json", "{}"), MEMBER("config.json", "{}")
    cr_expect_eq(VERDICT_OF_ZIP(KERAS_START), VERDICT_INCOMPLETE);
    cr_expect_eq(VERDICT_OF_ZIP(KERAS_START, MEMBER("model.weights.h5", "")), VERDICT_INCOMPLETE);
    cr_expect_eq(VERDICT_OF_ZIP(KERAS_START, MEMBER("model.weights.npz", "x")), VERDICT_COMPLETE);
}
