/* Makes room in a directory from all of this user's histories that count against the same limit.
 *
 * It takes removed runs, and then what donation.h lists, in that order, measuring after each step.
 * What is more than an ordinary version goes only for room that is needed. Nothing goes if all of
 * it would not be enough, and it stops if deleting brings no room, as under a snapshot. One notice
 * says what went. The caller holds no lease. */
#pragma once

#include "objects/pace.h"
#include "save/room/room_requests.h"
#include "upkeep/space/shortage.h"

/* In the `background` it waits for no history, and gives up with -EAGAIN if its own is busy.
 * Returns an enum room_answer. */
int reclaim_room(const struct room_request *request, bool background, const struct pace *pace);
