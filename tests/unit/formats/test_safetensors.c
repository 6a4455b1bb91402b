#include "tests/unit/formats/files.h"

Test(safetensors, passes_only_whole_and_is_known_to_be_presized)
{
    AUTO_BUF struct buf file = {0};
    add_safetensors(&file, "{\"w\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[0,8]}}",
                    ONE_AND_NAN, 8);
    expect_only_whole_passes(&file, "safetensors");
    cr_expect(check_of(&file, NULL).presized);
}
