#include "tests/unit/formats/files.h"

Test(msgpack, of_flax_is_refused_once_its_first_key_is_there)
{
    AUTO_BUF struct buf file = real_file("flax.msgpack");
    expect_cuts_refused(&file, "flax-msgpack", 6, file.length - 1);
    file.length--;
    cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_INCOMPLETE);
}

Test(msgpack, without_arrays_is_refused_only_over_a_whole_one)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "\x82\xa4loss\xcb\0\0\0\0\0\0\0\0\xd9\1w\xdc\0\3\xff\xc0\xc4\2ab");
    expect_cuts_refused(&file, "msgpack", 6, file.length - 1);
    file.length--;
    cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_UNKNOWN);
}

Test(msgpack, may_be_a_stream_of_values)
{
    struct check check = CHECK_OF("\x81\xa4step\1\x81\xa4st");
    cr_expect(check.verdict == VERDICT_UNKNOWN && !check.doubtful && !check.last_part);
}
