#include "tests/unit/formats/files.h"

Test(joblib, passes_only_whole_whatever_its_arrays)
{
    static const char *const names[] = {"protocol-2.joblib", "protocol-4.joblib"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_BUF struct buf file = real_file(names[i]);
        expect_cuts_refused(&file, "joblib", 0, file.length - 1);
        cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_COMPLETE);
    }
}

Test(joblib, lists_its_arrays_and_what_follows_them)
{
    static const char *const names[] = {"protocol-0.joblib", "protocol-4.joblib"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_BUF struct buf file = real_file(names[i]);
        AUTO_CONTENTS struct contents contents = contents_of(&file);
        const struct tensor *last = VEC_LAST(&contents.tensors);
        cr_expect_str_eq(last->name, "last");
        cr_expect(last->shape[0] == 3 && last->stride[0] == 1 && last->storage_length == 24);
        cr_expect_arr_eq(file.data + last->storage_offset, ONE_AND_NAN, 8);
        cr_expect_eq(scalar_of(&file, "epoch"), 7);
    }
}

Test(joblib, with_an_array_of_unknown_size_passes_if_it_ends_like_a_pickle)
{
#define UNKNOWN_ARRAY "\x80\2](cjoblib.numpy_pickle\nNumpyArrayWrapper\n)\x81}bX\xff\xff\0\0e"
    struct check check = CHECK_OF(UNKNOWN_ARRAY ".");
    cr_expect(check.verdict == VERDICT_UNKNOWN && !check.doubtful);
    cr_expect(CHECK_OF(UNKNOWN_ARRAY).doubtful);
}
