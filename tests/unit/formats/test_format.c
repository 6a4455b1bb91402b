#include "files.h"

#include "formats/zip/inflate.h"

#define VERSION_MEMBER MEMBER("archive/version", "3\n")
#define VERDICT_OF_ZIP(...) verdict_of_zip((struct member[]){__VA_ARGS__, {0}})
#define CHECK_OF(literal) \
    check_of(&(struct buf){.data = literal, .length = sizeof(literal) - 1}, NULL)

static enum verdict verdict_of_zip(const struct member *members)
{
    AUTO_BUF struct buf file = {0};
    add_zip(&file, false, members);
    return check_of(&file, "model.keras").verdict;
}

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

Test(torch_zip, first_piece_of_a_split_is_not_called_incomplete)
{
    AUTO_BUF struct buf file = {0};
    add_torch_zip(&file);
    file.length /= 2;
    cr_expect_eq(check_of(&file, "model.pth.aa").verdict, VERDICT_UNKNOWN);
    cr_expect_eq(check_of(&file, "model.pth.tar").verdict, VERDICT_INCOMPLETE);
}

Test(dcp_shard, is_incomplete_unless_cut_between_two_archives)
{
    AUTO_BUF struct buf file = {0};
    add_torch_zip(&file);
    size_t one = file.length;
    add_torch_zip(&file);
    add_torch_zip(&file);
    cr_expect_str_eq(check_of(&file, NULL).format, "torch-dcp");
    for (; file.length > 4; file.length--)
        cr_assert_eq(check_of(&file, NULL).verdict,
                     file.length % one ? VERDICT_INCOMPLETE : VERDICT_COMPLETE);
}

Test(torch_legacy, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    add_torch_legacy(&file);
    expect_only_whole_passes(&file, "torch-legacy");
}

Test(keras, needs_its_configuration_and_weights)
{
#define KERAS_START MEMBER("metadata.json", "{}"), MEMBER("config.json", "{}")
    cr_expect_eq(VERDICT_OF_ZIP(KERAS_START), VERDICT_INCOMPLETE);
    cr_expect_eq(VERDICT_OF_ZIP(KERAS_START, MEMBER("model.weights.h5", "")), VERDICT_INCOMPLETE);
    cr_expect_eq(VERDICT_OF_ZIP(KERAS_START, MEMBER("model.weights.npz", "x")), VERDICT_COMPLETE);
}

Test(pickle, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, STATE_DICT);
    for (struct buf cut = file; --cut.length > 64;)
        cr_assert_eq(check_of(&cut, NULL).verdict, VERDICT_INCOMPLETE);
    file.length = 0;
    ADD(&file, "\x80\4\x95\x0e\0\0\0\0\0\0\0}\x94\x8c\5epoch\x94K\3s.");
    expect_only_whole_passes(&file, "pickle");
}

Test(pickle, may_be_followed_by_more_pickles_or_by_anything)
{
    cr_expect_eq(CHECK_OF(STATE_DICT STATE_DICT).verdict, VERDICT_COMPLETE);
    cr_expect_eq(CHECK_OF(STATE_DICT "raw bytes").verdict, VERDICT_COMPLETE);
    cr_expect_eq(CHECK_OF(STATE_DICT "\x80\2](K\1K\2K\3K\4").verdict, VERDICT_INCOMPLETE);
}

Test(pickle, with_joblib_arrays_inside_passes)
{
    struct check check =
        CHECK_OF("\x80\2](K\1K\2cjoblib.numpy_pickle\nNumpyArrayWrapper\n)\x81X\xff\xff\0\0e.");
    cr_expect(check.verdict == VERDICT_UNKNOWN && !check.doubtful);
}

Test(pickle, is_not_seen_in_text)
{
    cr_expect_null(CHECK_OF("(a remark in brackets)").format);
    cr_expect_null(CHECK_OF("checkpoint-500\n").format);
    cr_expect_eq(CHECK_OF("\x80\4garbage with no newline").verdict, VERDICT_UNKNOWN);
}

Test(pickle, is_not_proven_cut_in_noise_that_starts_like_one)
{
    unsigned seed = 1;
    char noise[64] = "\x80";
    for (int round = 0; round < 100000; round++) {
        noise[1] = (char)(2 + round % 4);
        for (size_t i = 2; i < sizeof noise; i++)
            noise[i] = (char)(rand_r(&seed) >> 8);
        struct buf file = {.data = noise, .length = sizeof noise};
        cr_assert_neq(check_of(&file, NULL).verdict, VERDICT_INCOMPLETE, "round %d", round);
    }
}

Test(safetensors, passes_only_whole_and_is_known_to_be_presized)
{
    AUTO_BUF struct buf file = {0};
    add_safetensors(&file, "{\"w\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[0,8]}}",
                    ONE_AND_NAN, 8);
    expect_only_whole_passes(&file, "safetensors");
    cr_expect(check_of(&file, NULL).presized);
}

Test(npy, passes_only_whole)
{
    AUTO_BUF struct buf numbers = {0};
    AUTO_BUF struct buf text = {0};
    add_npy(&numbers, "'>f4'", "(2L, 3L)", 24);
    add_npy(&text, "'<U3'", "(2,)", 24);
    expect_only_whole_passes(&numbers, "npy");
    expect_only_whole_passes(&text, "npy");
}

Test(npz, closed_inside_an_array_is_incomplete)
{
    AUTO_BUF struct buf array = {0};
    add_npy(&array, "'<f4'", "(4,)", 16);
    cr_expect_eq(VERDICT_OF_ZIP({"a.npy", array.data, array.length}), VERDICT_COMPLETE);
    cr_expect_eq(VERDICT_OF_ZIP({"a.npy", array.data, array.length - 1}), VERDICT_INCOMPLETE);
}

Test(inflate, reads_stored_blocks_and_overlapping_matches)
{
    static const char packed[] = "\0\2\0\xfd\xffhi\x4b\x4c\x4a\x44\x81\0";
    struct source source = source_of_memory(packed, sizeof packed - 1);
    uint8_t bytes[32] = {0};
    cr_expect_eq(inflate_start(span_of(&source), bytes, sizeof bytes), 18);
    cr_expect_str_eq((char *)bytes, "hiabababababababab");
}

static void add_hdf5(struct buf *file, uint8_t flags)
{
    ADD(file, "\x89HDF\r\n\x1a\n\3\10\10");
    add_number(file, flags, 9);
    add_number(file, UINT64_MAX, 8);
    add_number(file, 100, 8);
    add_number(file, 48, 12);
    ADD(file, "OHDR");
    add_number(file, 0, 48);
}

Test(hdf5, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    add_hdf5(&file, 0);
    expect_only_whole_passes(&file, "hdf5");
}

Test(hdf5, flushed_but_open_is_told_from_cut)
{
    AUTO_BUF struct buf file = {0};
    add_hdf5(&file, 1);
    cr_expect(check_of(&file, NULL).verdict == VERDICT_INCOMPLETE);
    cr_expect(check_of(&file, NULL).left_open);
    file.length--;
    cr_expect_not(check_of(&file, NULL).left_open);
}

Test(gguf, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "GGUF\3\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0");
    ADD(&file, "\1\0\0\0\0\0\0\0k\10\0\0\0\1\0\0\0\0\0\0\0v");
    ADD(&file, "\1\0\0\0\0\0\0\0w\1\0\0\0\100\0\0\0\0\0\0\0\10\0\0\0\0\0\0\0\0\0\0\0");
    add_number(&file, 0, -file.length % 32 + 2 * 34);
    expect_only_whole_passes(&file, "gguf");
}

Test(mxnet, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    add_number(&file, 0x112, 16);
    add_number(&file, 1, 8);
    add_number(&file, 0xf993fac9, 8);
    ADD(&file, "\1\0\0\0\2\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0" ONE_AND_NAN);
    ADD(&file, "\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0w");
    expect_only_whole_passes(&file, "mxnet");
}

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

Test(check, takes_no_read_error_for_proof)
{
    struct flaky_file flaky = {0};
    add_torch_zip(&flaky.file);
    struct source source = {.read = read_flaky, .size = flaky.file.length, .context = &flaky};
    for (; flaky.failing_read < 32; flaky.failing_read++, flaky.reads = 0)
        cr_assert_neq(format_check(&source, NULL).verdict, VERDICT_INCOMPLETE);
    cr_expect_eq(format_check(&source, NULL).verdict, VERDICT_COMPLETE);
    buf_free(&flaky.file);
}
