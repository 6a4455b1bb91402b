#include "frameworks/frameworks.h"

#include <criterion/criterion.h>

Test(frameworks, the_quick_test_passes_each_companion)
{
    EACH_FRAMEWORK (row) {
        AUTO_FREE char *names = strdup(row->names[TRAIT_COMPANION] ?: "");
        for (char *rest = names, *name; (name = strsep(&rest, " "));)
            cr_expect(!*name || str_equal(name, "*.index") ||
                          (framework_may_have_companion(name) &&
                           (!strchr(name, '*') || strlen(strrchr(name, '*')) > 8)),
                      "%s", name);
    }
    cr_expect(framework_may_have_companion("_CHECKPOINT_METADATA"));
}

/* Each name that passes costs every open() and stat() of it a walk through the whole table. */
Test(frameworks, the_quick_test_stops_ordinary_names)
{
    const char *const names[] = {"data.csv",    "data.txt", "train.log",
                                 "__init__.py", "0001.jpg", ""};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect_not(framework_may_have_companion(names[i]), "%s", names[i]);
}
