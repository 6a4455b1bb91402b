#include "tests/unit/formats/files.h"

Test(lammps, passes_only_whole_and_tells_its_step)
{
    AUTO_BUF struct buf file = real_file("lammps.restart");
    expect_only_whole_passes(&file, "lammps");
    cr_expect_eq(scalar_of(&file, "step"), 7);
}

Test(lammps, has_no_closing_signature_in_revision_0_or_through_mpi_io)
{
    AUTO_BUF struct buf file = real_file("lammps.restart");
    file.length -= 16;
    cr_expect_eq(check_of(&file, "poly.mpiio.100").verdict, VERDICT_UNKNOWN);
    file.data[20] = 0;
    cr_expect_eq(check_of(&file, "poly.100").verdict, VERDICT_UNKNOWN);
}
