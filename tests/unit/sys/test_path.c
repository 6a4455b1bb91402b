#include "sys/path.h"

#include <criterion/criterion.h>

Test(path, only_a_plain_path_stays_below_its_root)
{
    static const char *const BAD[] = {"", "/a", "..", "a/../b", "a/./b", "a//b", "a/"};
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        cr_expect_not(path_is_plain(BAD[i]), "%s", BAD[i]);
    cr_expect(path_is_plain("a/...") && path_is_plain(".a/..b"));
}
