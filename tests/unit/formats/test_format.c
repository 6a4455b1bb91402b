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

Test(format, class_is_told_from_the_first_two_thirds_of_a_file)
{
    static const struct {
        const char *name;
        enum format_class class;
    } files[] = {
        {"sb3.zip", FORMAT_MODEL},         {"model.nemo", FORMAT_MODEL},
        {"xgboost.ubj", FORMAT_MODEL},     {"xgboost.json", FORMAT_MODEL},
        {"lightgbm.txt", FORMAT_MODEL},    {"catboost.cbm", FORMAT_MODEL},
        {"flax.msgpack", FORMAT_MODEL},    {"graph.onnx", FORMAT_MODEL},
        {"gromacs.cpt", FORMAT_MODEL},     {"lammps.restart", FORMAT_MODEL},
        {"openmm.chk", FORMAT_MODEL},      {"equinox.eqx", FORMAT_CONTAINER},
        {"zlib.joblib", FORMAT_CONTAINER}, {"gzip.joblib", FORMAT_CONTAINER},
        {"xz.joblib", FORMAT_CONTAINER},   {"lzma.joblib", FORMAT_CONTAINER},
        {"lz4.joblib", FORMAT_CONTAINER},  {"bz2.joblib", FORMAT_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_BUF struct buf file = real_file(files[i].name);
        file.length -= file.length / 3;
        cr_expect_eq(class_of(&file), files[i].class, "%s", files[i].name);
    }
}

Test(format, darknet_is_told_from_an_array_of_small_numbers)
{
#define DARKNET_HEADER "\0\0\0\0\2\0\0\0\5\0\0\0\100\0\0\0\0\0\0\0"
    cr_expect_str_eq(CHECK_OF(DARKNET_HEADER ONE_AND_NAN).format, "darknet");
    cr_expect_null(CHECK_OF(DARKNET_HEADER "\7\0\0\0\1\0\0\0").format);
}

Test(format, noise_is_neither_a_model_nor_proven_cut)
{
    static const char starts[] = "\x08\x78\x81\x82\x8f\xde\x5d\x01";
    unsigned seed = 1;
    char noise[64];
    for (int round = 0; round < 50000; round++) {
        for (size_t i = 0; i < sizeof noise; i++)
            noise[i] = (char)(rand_r(&seed) >> 8);
        noise[0] = starts[round % 8];
        struct buf file = {.data = noise, .length = sizeof noise};
        cr_assert(class_of(&file) != FORMAT_MODEL &&
                      check_of(&file, NULL).verdict != VERDICT_INCOMPLETE,
                  "round %d", round);
    }
}
