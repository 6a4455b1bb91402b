/* ckptsafe room: what the shim runs when a program is short of room. */
#include "cli/invocation.h"
#include "fold/history_access.h"
#include "sys/text.h"
#include "upkeep/space/reclaim.h"
#include "upkeep/upkeep.h"

static int admit(const char *dir, uint64_t bytes)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FOLD struct fold fold = {.patient = true};
    TRY(history_open(dir, false, &history));
    TRY(history_fold(history, &fold));
    return upkeep_admit(history, bytes);
}

/* The program that waits for it has errors of its own to report, so it prints only what went. */
static int run_room(const struct invocation *call)
{
    AUTO_FREE char *dir = realpath(call->dir, NULL);
    struct room_request request = {dir, .for_records = flag_value(call, "recorded")};
    request.needed = request.for_records || flag_value(call, "needed");
    if (call->given.count != 1 || !text_parse_count(call->given.items->value, &request.bytes))
        return invocation_refuse(call, "room takes one number of bytes");
    int answer = !dir                           ? ROOM_LACKING
                 : flag_value(call, "admitted") ? admit(dir, request.bytes)
                                                : reclaim_room(&request, false, NULL);
    return answer < 0 ? ROOM_LACKING : answer;
}

const struct command COMMAND_ROOM = {
    .name = "room",
    .details = "Takes room from history for a program that is short of it. The shim runs it.",
    .flags = (const struct flag[]){{"expected", "BYTES", NULL, 0},
                                   {"needed", "BYTES", NULL, 0},
                                   {"recorded", "BYTES", NULL, 0},
                                   {"admitted", "BYTES", NULL, 0},
                                   {0}},
    .run = run_room,
};
