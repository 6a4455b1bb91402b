#include "objects/pace.h"

#include "sys/base.h"

static int watched_step(void *context, uint64_t bytes)
{
    struct watched_pace *watched = context;
    int result = watched->stopped ? watched->stopped : pace_step(watched->inner, bytes);
    return watched->stopped = MIN(result, 0);
}

void pace_watch(struct watched_pace *watched, const struct pace *inner)
{
    *watched = (struct watched_pace){{watched_step, watched}, inner, 0};
}
