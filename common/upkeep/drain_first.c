#include "upkeep/drain_first.h"

#include "spool/drainer.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "upkeep/packing_turn.h"

#define REST_AT_FIRST (60 * SECOND)
#define REST_PER_WORK 19
#define REST_AT_A_TIME (50 * MILLISECOND)

static bool drain_is_under_way(void)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    struct backlog backlog;
    return spool_open(settings()->spool, false, &spool) == 0 &&
           drainer_backlog(&spool, &(struct drain_goal){0}, &backlog) == 0 && backlog.files &&
           !backlog.error && drainer_is_running(&spool);
}

static int rest_while_draining(void *context, uint64_t bytes)
{
    struct drain_first *first = context;
    int64_t now = clock_steady();
    /* Without bytes, the caller has just made sure of its lease and is about to delete. */
    if (!bytes)
        return pace_step(first->inner, bytes);
    int64_t went_on = TAKE(first->went_on, 0);
    if (!drain_is_under_way())
        first->since = first->rest_ends = 0;
    else if (!first->since)
        first->rest_ends = (first->since = now) + REST_AT_FIRST;
    else if (went_on)
        first->rest_ends = now + MIN((now - went_on) * REST_PER_WORK, REST_AT_FIRST);
    if (now < first->rest_ends) {
        clock_sleep(MIN(first->rest_ends - now, REST_AT_A_TIME));
        return TURN_RESTING;
    }
    int result = pace_step(first->inner, bytes);
    first->went_on = result == TURN_RESTING ? 0 : clock_steady();
    return result;
}

const struct pace *drain_first_start(struct drain_first *first, const struct pace *inner)
{
    *first = (struct drain_first){{rest_while_draining, first}, .inner = inner};
    return settings()->spool ? &first->pace : inner;
}
