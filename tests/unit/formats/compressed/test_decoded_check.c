#include "tests/unit/formats/files.h"

#include <zlib.h>

static const char *const COMPRESSORS[] = {"zlib", "gzip", "bz2", "xz", "lzma", "zstd", "lz4"};

static struct buf joblib_file(const char *compressor, const char *variant)
{
    AUTO_FREE char *name = str_format("%s%s.joblib", compressor, variant);
    return real_file(name);
}

static struct check decoded_check_of(const struct buf *file)
{
    AUTO_CONTENTS struct contents contents = contents_of(file);
    return contents.check;
}

/* `flush` is Z_FINISH for a whole stream. */
static void add_gzip(struct buf *file, const void *content, size_t size, int flush)
{
    z_stream stream = {.next_in = (Bytef *)content, .avail_in = size};
    deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    size_t room = deflateBound(&stream, size) + 16;
    AUTO_FREE uint8_t *packed = stream.next_out = malloc(room);
    stream.avail_out = room;
    deflate(&stream, flush);
    buf_add(file, packed, stream.total_out);
    deflateEnd(&stream);
}

Test(compressed, stream_passes_only_whole)
{
    for (size_t i = 0; i < COUNT_OF(COMPRESSORS); i++) {
        AUTO_BUF struct buf file = joblib_file(COMPRESSORS[i], "");
        /* lz4 without its last four bytes is a stream that was flushed. */
        expect_cuts_refused(&file, "joblib", 5, file.length - 5);
        cr_expect_eq(scalar_of(&file, "epoch"), 7);
        file.length--;
        cr_expect_eq(decoded_check_of(&file).verdict, VERDICT_INCOMPLETE);
    }
}

Test(compressed, pickle_that_raised_is_incomplete_in_a_whole_stream)
{
    for (size_t i = 0; i < COUNT_OF(COMPRESSORS); i++) {
        AUTO_BUF struct buf file = joblib_file(COMPRESSORS[i], "-raised");
        cr_expect_str_eq(decoded_check_of(&file).reason, "its pickle stops before its end");
    }
}

Test(compressed, stream_that_was_only_flushed_passes_with_a_whole_pickle)
{
    AUTO_BUF struct buf file = {0};
    add_gzip(&file, STATE_DICT, sizeof STATE_DICT - 1, Z_SYNC_FLUSH);
    cr_expect_eq(decoded_check_of(&file).verdict, VERDICT_COMPLETE);
}

Test(compressed, streams_that_lie_end_to_end_are_one_content)
{
    AUTO_BUF struct buf file = {0};
    add_gzip(&file, STATE_DICT, 80, Z_FINISH);
    cr_expect_eq(decoded_check_of(&file).verdict, VERDICT_INCOMPLETE);
    add_gzip(&file, &STATE_DICT[80], sizeof STATE_DICT - 81, Z_FINISH);
    cr_expect_eq(decoded_check_of(&file).verdict, VERDICT_COMPLETE);
    ADD(&file, "a signature");
    cr_expect_eq(decoded_check_of(&file).verdict, VERDICT_COMPLETE);
}

Test(compressed, gzip_with_a_wrong_checksum_is_incomplete)
{
    AUTO_BUF struct buf file = joblib_file("gzip", "");
    file.data[file.length - 8] ^= 1;
    cr_expect_eq(decoded_check_of(&file).verdict, VERDICT_INCOMPLETE);
}

Test(compressed, text_that_starts_like_zlib_is_not_proven_cut)
{
    AUTO_BUF struct buf file = {0};
    for (const char *text = "x^2 + 2xy + y^2 = (x + y)^2\n"; *text; text++) {
        buf_add(&file, text, 1);
        cr_assert_neq(decoded_check_of(&file).verdict, VERDICT_INCOMPLETE);
    }
}

Test(compressed, torch_zip_is_read_backwards_over_more_than_is_kept)
{
    AUTO_FREE char *zeros = calloc(10 * MIB, 1);
    AUTO_BUF struct buf zip = {0};
    AUTO_BUF struct buf file = {0};
    add_zip(&zip, false,
            (struct member[]){{"archive/data/0", zeros, 10 * MIB},
                              MEMBER("archive/data.pkl", STATE_DICT),
                              {"archive/data/1", zeros, 10 * MIB},
                              MEMBER("archive/version", "3\n"),
                              {0}});
    add_gzip(&file, zip.data, zip.length, Z_FINISH);
    AUTO_CONTENTS struct contents contents = contents_of(&file);
    cr_expect_eq(contents.check.verdict, VERDICT_COMPLETE);
    cr_assert_eq(contents.tensors.count, 1);
    cr_expect_eq(contents.tensors.items[0].storage_length, 0);
}
