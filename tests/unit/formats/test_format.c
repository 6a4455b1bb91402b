#include "tests/unit/formats/files.h"

struct flaky_file {
    struct buf file;
    int reads, failing_read;
};

static int read_flaky(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
    struct flaky_file *flaky = source->context;
    memcpy(bytes, flaky->file.data + offset, length);
    return flaky->reads++ == flaky->failing_read ? -ENODATA : 0;
}

Test(format, takes_no_read_error_for_proof)
{
    struct flaky_file flaky = {0};
    add_torch_zip(&flaky.file);
    struct source source = {.read = read_flaky, .size = flaky.file.length, .context = &flaky};
    for (; flaky.failing_read < 32; flaky.failing_read++, flaky.reads = 0)
        cr_assert_neq(format_check(&source, NULL).verdict, VERDICT_INCOMPLETE);
    cr_expect_eq(format_check(&source, NULL).verdict, VERDICT_COMPLETE);
    buf_free(&flaky.file);
}

Test(format, first_piece_of_a_split_is_not_called_incomplete)
{
    AUTO_BUF struct buf file = {0};
    add_torch_zip(&file);
    file.length /= 2;
    cr_expect_eq(check_of(&file, "model.pth.aa").verdict, VERDICT_UNKNOWN);
    cr_expect_eq(check_of(&file, "model.pth.tar").verdict, VERDICT_INCOMPLETE);
}
