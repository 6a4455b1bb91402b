#include "formats/zip/inflate.h"

#include <criterion/criterion.h>

Test(inflate, reads_stored_blocks_and_overlapping_matches)
{
    static const char packed[] = "\0\2\0\xfd\xffhi\x4b\x4c\x4a\x44\x81\0";
    struct source source = source_of_memory(packed, sizeof packed - 1);
    uint8_t bytes[32] = {0};
    cr_expect_eq(inflate_start(span_of(&source), bytes, sizeof bytes), 18);
    cr_expect_str_eq((char *)bytes, "hiabababababababab");
}
