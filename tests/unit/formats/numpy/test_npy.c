#include "tests/unit/formats/files.h"

Test(npy, passes_only_whole)
{
    AUTO_BUF struct buf numbers = {0};
    AUTO_BUF struct buf text = {0};
    add_npy(&numbers, "'>f4'", "(2L, 3L)", 24);
    add_npy(&text, "'<U3'", "(2,)", 24);
    expect_only_whole_passes(&numbers, "npy");
    expect_only_whole_passes(&text, "npy");
}
