#include "formats/parsing/limits.h"
#include "frameworks/progress.h"
#include "tests/unit/formats/files.h"

Test(contents, place_a_tensor_in_either_torch_format)
{
    void (*writers[])(struct buf *) = {add_torch_zip, add_torch_legacy};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        AUTO_BUF struct buf file = {0};
        writers[i](&file);
        AUTO_CONTENTS struct contents contents = contents_of(&file);
        cr_assert_eq(contents.tensors.count, 1);
        const struct tensor *tensor = contents.tensors.items;
        cr_expect_str_eq(tensor->name, "w");
        cr_expect(tensor->dtype == DTYPE_F32 && tensor->storage_length == 8);
        cr_expect_arr_eq(file.data + tensor->storage_offset, ONE_AND_NAN, 8);
        cr_expect_eq(progress_of_contents(&contents).epoch, 7);
    }
}

Test(contents, of_a_cut_file_name_the_tensor_but_give_it_no_bytes)
{
    AUTO_BUF struct buf file = {0};
    add_torch_legacy(&file);
    file.length--;
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_assert_eq(contents.tensors.count, 1);
    cr_expect_eq(contents.tensors.items[0].storage_length, 0);
}

Test(contents, decode_escaped_names_and_numbers_in_metadata)
{
    AUTO_BUF struct buf file = {0};
    add_safetensors(&file,
                    "{\"__metadata__\":{\"format\":\"pt\",\"epoch\":\"4\"},\"\\u00e9\\n\\ud83d"
                    "\\ude00\":{\"dtype\":\"I8\",\"shape\":[1],\"data_offsets\":[0,1]}}",
                    "", 1);
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_expect_str_eq(contents.tensors.items[0].name, "é\n😀");
    cr_expect_eq(progress_of_contents(&contents).epoch, 4);
}

Test(contents, end_for_a_pickle_that_holds_itself_or_doubles_at_every_level)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "\x80\2]q\0h\0a");
    for (int i = 0; i < 100; i++)
        ADD(&file, "2\x86");
    ADD(&file, ".");
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_expect_eq(contents.check.verdict, VERDICT_COMPLETE);
}

Test(contents, are_opaque_past_the_depth_limit)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "\x80\2" TENSOR_WITH_KEY("U\0010"));
    for (int i = 0; i <= LIMIT_DEPTH; i++)
        ADD(&file, "\x85");
    ADD(&file, ".");
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_expect(contents.past_limits && !contents.tensors.count);
}

Test(contents, are_opaque_for_a_memo_slot_past_the_limit)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "\x80\2K\1r\xff\xff\xff\x7f.");
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_expect(contents.past_limits && !contents.scalars.count);
}
