#include "store/word_lists.h"

#include <criterion/criterion.h>

Test(word_lists, globs_match_the_end_of_a_path)
{
    cr_expect(globs_match("*.foo:*.bar", "/a/b/x.bar"));
    cr_expect(globs_match("cache/*", "/a/cache/deep/x.pt"));
    cr_expect(globs_match("/a/*/x.pt", "/a/b/x.pt"));
    cr_expect_not(globs_match("model*", "/models/x.pt"));
    cr_expect_not(globs_match(NULL, "/a"));
}
