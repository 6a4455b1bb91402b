/* How far a directory is short of the room that is asked for, and under which limit. */
#pragma once

#include "store/store.h"
#include "sys/room.h"

struct room_request {
    const char *dir;
    uint64_t bytes; /* and an inode. A margin is wished for besides. */
    /* A call has failed, or is about to. Only then is a soft limit passed over, and is the room
     * tried as well as asked for. */
    bool needed;
    bool for_records; /* what is needed is history's own, which is worth less than a call */
    bool tried;       /* it is tried though nothing has failed, since a hidden quota is known */
};

struct shortage {
    uint64_t bytes, files;               /* of what is asked for */
    uint64_t wished_bytes, wished_files; /* with the margin */
    int64_t left;                        /* bytes */
    enum room_limit limit;
};

/* `dir` is the request's directory, and `top` that of its filesystem. */
struct shortage shortage_measure(const struct room_request *request, int dir, const char *top);

/* A store remembers for a day that only trying has shown a limit. */
void shortage_note_hidden_quota(const struct store *store);
bool shortage_knows_hidden_quota(const struct store *store);
