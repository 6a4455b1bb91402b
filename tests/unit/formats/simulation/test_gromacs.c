#include "tests/unit/formats/files.h"

Test(gromacs, passes_only_whole_and_tells_its_step)
{
    AUTO_BUF struct buf file = real_file("gromacs.cpt");
    expect_only_whole_passes(&file, "gromacs");
    cr_expect_eq(scalar_of(&file, "step"), 7);
}
