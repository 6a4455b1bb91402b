#include "sys/clock.h"
#include "sys/text.h"

#include <criterion/criterion.h>

Test(text, sizes_are_read_as_people_type_them)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } SIZES[] = {{"500M", 500 * MIB}, {"1.5 GB", 1500000000},
                 {"2GiB", 2 * GIB},   {" 2 gib\r\n", 2 * GIB},
                 {"10kB", 10000},     {"4096", 4096},
                 {"12 B", 12},        {"1.5\xc2\xa0G", 3 * GIB / 2},
                 {"1T", 1024 * GIB}};
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        uint64_t bytes = 0;
        cr_expect(text_parse_size(SIZES[i].text, &bytes) && bytes == SIZES[i].bytes, "%s",
                  SIZES[i].text);
    }
}

Test(text, a_size_that_could_be_misread_is_refused)
{
    static const char *const BAD[] = {"",    "G",   "-1G",  "1,5 GB",    "1,500M",
                                      "1.5", "1e3", "5 GG", "99999999P", "1 000"};
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        cr_expect_not(text_parse_size(BAD[i], &(uint64_t){0}), "%s", BAD[i]);
}

Test(text, ages_are_read_as_people_type_them_and_refused_where_they_could_be_misread)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } AGES[] = {{"90s", 90},      {"30m", 1800},           {"1.5h", 5400},
                {"7d", 604800},   {" 3 Days\r\n", 259200}, {"2\xc2\xa0weeks", 1209600},
                {"1 day", 86400}, {"7D", 604800}};
    static const char *const BAD[] = {"", "7", "d", "-1d", "3M", "1 month", "1,5h"};
    int64_t age = 0;
    for (size_t i = 0; i < COUNT_OF(AGES); i++)
        cr_expect(text_parse_age(AGES[i].text, &age) && age == AGES[i].seconds * SECOND, "%s",
                  AGES[i].text);
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        cr_expect_not(text_parse_age(BAD[i], &age), "%s", BAD[i]);
    cr_expect(text_parse_age("9999999999w", &age) && age == INT64_MAX / 2);
}

Test(text, escaped_text_is_one_line_of_plain_utf8)
{
    AUTO_BUF struct buf out = {0};
    text_escape(&out, "a\nb\t\033[1m\\ \xc3\xa9 \xff \xe2\x80\xae \xed\xa0\x80");
    cr_assert_str_eq(out.data,
                     "a\\nb\\t\\x1b[1m\\\\ \xc3\xa9 \\xff \\xe2\\x80\\xae \\xed\\xa0\\x80");
}
