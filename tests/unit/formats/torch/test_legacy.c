#include "tests/unit/formats/files.h"

Test(torch_legacy, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    add_torch_legacy(&file);
    expect_only_whole_passes(&file, "torch-legacy");
}
