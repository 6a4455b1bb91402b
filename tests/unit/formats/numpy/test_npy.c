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

Test(npy, of_equinox_passes_only_between_two_arrays)
{
    AUTO_BUF struct buf file = real_file("equinox.eqx");
    size_t first = 128 + 4 * sizeof(float);
    expect_cuts_refused(&file, "npy", 0, first - 1);
    expect_cuts_refused(&file, "npy", first + 1, file.length - 1);
}
