/* How a protected program gets room that history has taken. The measuring is done here, and the
 * deleting by the `ckptsafe` command, which the listener runs. `dir` is any directory of the
 * program's, absolute. */
#pragma once

#include "store/store.h"

/* The command's exit status. */
enum room_answer { ROOM_MADE = 0, ROOM_LACKING = 1, ROOM_WAS_THERE = 3 };

/* Returns that status. `flag` says what the bytes are: "expected", "needed", "recorded" or
 * "admitted". */
typedef int room_listener(const char *dir, const char *flag, uint64_t bytes);
void room_requests_listen(room_listener *listener);

/* For the records and folders that go with a save, and for one that has grown a little. */
#define ROOM_FOR_RECORDS (256 * KIB)
#define ROOM_MARGIN_FILES 16
static inline uint64_t room_with_margin(uint64_t bytes)
{
    return bytes + bytes / 64 + ROOM_FOR_RECORDS;
}

bool room_is_there(const char *dir, uint64_t bytes);
/* Before a save that will probably take `bytes`. */
void room_expect(const char *dir, uint64_t bytes);
/* Before `bytes` are written by a way whose failure could not be mended. Returns how many may be
 * written before it need be asked again, which is no less. With `try_it`, a quota that a file
 * server hides is found too. */
uint64_t room_require(const char *dir, uint64_t bytes, bool try_it);
/* Before history takes in `bytes`, so that it stays under its `max-size`. */
void room_admit(const struct store *store, uint64_t bytes);

/* One call of the program's, through all its tries. It starts zeroed but for `saving`. */
struct room_tries {
    bool saving; /* then it asks even if there was no room to be had a moment ago */
    unsigned idle;
};

/* Whether to try a call again that has failed with `error`, and would take `bytes`. */
bool room_retry(struct room_tries *tries, int error, const char *dir, uint64_t bytes);
/* The same for a record of a save, as writer_log_listen_for_room() asks. */
bool room_retry_record(unsigned *idle, const char *dir);
/* The same for a call that has stopped short without an error. */
bool room_go_on(const char *dir, uint64_t bytes);
