#include "upkeep/packing_turn.h"

#include "sys/clock.h"
#include "upkeep/history_summary.h"

#define CHECK_EVERY (100 * MILLISECOND)

static int check_may_go_on(struct turn *turn)
{
    TRY(lease_check(&turn->lease));
    if (!store_in_place(&turn->history->store))
        return -ENOENT;
    if (turn->yielding && lease_is_wanted(&turn->history->store, &turn->lease))
        return -EAGAIN;
    turn->checked = clock_steady();
    return 0;
}

static int check_and_pace(void *context, uint64_t bytes)
{
    struct turn *turn = context;
    int result;
    do {
        if (!bytes || clock_steady() - turn->checked > CHECK_EVERY)
            TRY(check_may_go_on(turn));
        result = pace_step(turn->callers_pace, bytes);
    } while (result == TURN_RESTING);
    return result;
}

int turn_begin(struct turn *turn, struct history *history, int64_t patience,
               const struct pace *pace)
{
    *turn = (struct turn){history, {check_and_pace, turn}, pace, .yielding = !patience};
    int result = lease_take_within(&history->store, LEASE_PACKING, patience, &turn->lease);
    TRY(result == -EBUSY ? -EAGAIN : result);
    history_summary_outdate(&history->store);
    return history_refresh(history);
}

void turn_end(struct turn *turn)
{
    lease_drop(&turn->lease);
}
