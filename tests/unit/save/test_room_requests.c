#include "save/room/room_requests.h"

#include <criterion/criterion.h>

static int say_room_was_there(const char *dir, const char *flag, uint64_t bytes)
{
    (void)dir, (void)flag, (void)bytes;
    return ROOM_WAS_THERE;
}

static unsigned retries_for(uint64_t bytes)
{
    struct room_tries tries = {.saving = true};
    unsigned count = 0;
    room_requests_listen(say_room_was_there);
    while (room_retry(&tries, -ENOSPC, ".", bytes))
        count++;
    return count;
}

Test(room_requests, a_call_that_loses_the_room_to_others_is_tried_far_more_often)
{
    cr_expect_eq(retries_for(1), 4);
    cr_expect_eq(retries_for(UINT64_C(1) << 60), 64);
}
