#include "store/log/event.h"

#include <criterion/criterion.h>

Test(event, an_event_that_leads_out_of_the_directory_is_none)
{
    static const char *const PATHS[] = {"../x.pt", "/etc/x.pt", ".ckptsafe/format",
                                        "a/.ckptsafe/x"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        AUTO_BUF struct buf text = {0};
        struct record record;
        event_put(&text, &(struct event){.number = 1, .path = PATHS[i]});
        cr_assert(record_next(&(struct record_reader){.text = text.data, .length = text.length},
                              &record));
        cr_expect_not(event_get(&record, &(struct event){0}), "%s", PATHS[i]);
    }
}
