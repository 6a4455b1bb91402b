#include "tests/unit/formats/files.h"

#define VERSION_MEMBER MEMBER("archive/version", "3\n")

Test(torch_zip, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    add_torch_zip(&file);
    expect_only_whole_passes(&file, "torch-zip");
}

Test(torch_zip, is_read_through_zip64_records)
{
    AUTO_BUF struct buf file = {0};
    add_zip(&file, true,
            (struct member[]){MEMBER("archive/data.pkl", STATE_DICT),
                              MEMBER("archive/data/0", ONE_AND_NAN),
                              VERSION_MEMBER,
                              {0}});
    expect_only_whole_passes(&file, "torch-zip");
}

Test(torch_zip, closed_after_an_exception_is_incomplete)
{
    cr_expect_eq(VERDICT_OF_ZIP(VERSION_MEMBER), VERDICT_INCOMPLETE);
    cr_expect_eq(VERDICT_OF_ZIP(MEMBER("archive/data.pkl", STATE_DICT), VERSION_MEMBER),
                 VERDICT_INCOMPLETE);
    cr_expect_eq(VERDICT_OF_ZIP(MEMBER("archive/data.pkl", "\x80\2}"), VERSION_MEMBER),
                 VERDICT_INCOMPLETE);
}

Test(torch_zip, finds_a_storage_key_that_comes_from_the_memo)
{
#define BY_MEMO "\x80\2}U\0010q\5" TENSOR_WITH_KEY("h\5") "s."
    cr_expect_eq(VERDICT_OF_ZIP(MEMBER("archive/data.pkl", BY_MEMO), VERSION_MEMBER),
                 VERDICT_INCOMPLETE);
    cr_expect_eq(VERDICT_OF_ZIP(MEMBER("archive/data.pkl", BY_MEMO),
                                MEMBER("archive/data/0", ONE_AND_NAN), VERSION_MEMBER),
                 VERDICT_COMPLETE);
}

Test(torch_zip, needs_a_sound_header_before_each_storage)
{
    AUTO_BUF struct buf file = {0};
    add_torch_zip(&file);
    *(char *)memmem(file.data + 1, file.length - 1, "PK\3\4", 4) = 0;
    cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_INCOMPLETE);
}

Test(torch_zip, of_another_torch_writer_needs_no_data_pkl)
{
    cr_expect_eq(VERDICT_OF_ZIP(MEMBER("archive/model/model.pkl", "\x80\2N."), VERSION_MEMBER),
                 VERDICT_UNKNOWN);
}

Test(torch_zip, may_be_padded)
{
    AUTO_BUF struct buf file = {0};
    add_torch_zip(&file);
    add_number(&file, 0, 4000);
    cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_COMPLETE);
}
