/* One file being written, from its open to its last close. Its owner serializes the calls.
 *
 * A staged save writes to a hidden file beside its target, which it replaces at the end, or not at
 * all. A save in place writes to the file itself: history gets a copy of its own before the first
 * change, and recovery undoes a change that has left the file broken.
 *
 *   State      Event                                   Function                  Next
 *   ---------  --------------------------------------  ------------------------  ---------
 *   UNCHANGED  the open starts the file afresh         staged_save_create        STAGED
 *   UNCHANGED  the open goes on with a rejected piece  staged_save_resume        STAGED
 *   UNCHANGED  another process has the path staged     staged_save_join          CHANGING
 *   UNCHANGED  the first change is about to be made    in_place_will_*           CHANGING
 *   UNCHANGED  it was being written before we saw it   in_place_has_begun        CHANGING
 *   STAGED     an fsync, with the file whole so far    staged_save_sync          UNCHANGED
 *   STAGED     others must see it under its name       staged_save_give_name     CHANGING
 *   STAGED     another process has given it its name   staged_save_was_joined    CHANGING
 *   CHANGING   an fsync                                in_place_synced           CHANGING
 *   any        it, or a folder above it, was renamed   save_follow               the same
 *   any        it was deleted or replaced              save_cancel               UNCHANGED
 *   STAGED     the last close                          staged_save_finish        the end
 *   the rest   the last close                          in_place_finish           the end
 *   the rest   another program goes on writing         in_place_leave            the end
 *
 * `staged` is set in the state STAGED and in no other. */
#pragma once

#include "save/room/lost_writes.h"
#include "store/log/event.h"
#include "store/place.h"

enum save_state {
    SAVE_UNCHANGED, /* in place, and the file is as history knows it */
    SAVE_STAGED,
    SAVE_CHANGING, /* in place, and the log says so */
};

/* What a save in place has done so far. */
struct changes_in_place {
    bool appends;    /* the descriptor has O_APPEND */
    bool overwrites; /* it has done more than add to the end of an earlier file */
    bool created;    /* with O_EXCL */
    bool shared;     /* another process has been writing the file too */
    bool direct;     /* with O_DIRECT, which cannot write a tail that fills no block */
    bool uncopied;   /* history has no copy of the earlier file: see small_changes.h */
    /* Until the first change, the file was of a known format; that has no parts which are updated
     * alone; and nothing showed it to be damaged. */
    bool was_known, was_one_piece, was_good;
    uint64_t skipped; /* the small changes that history was behind by at the start */
    uint64_t written;
    uint64_t from_start; /* how much of `written` came in order from byte 0 */
    bool unseen;         /* there are writes that reach no wrapper, since `dirtied` was read */
    uint64_t dirtied;
};

struct save {
    enum save_state state;
    struct place place;
    struct event event;
    char *staged; /* absolute */
    struct changes_in_place changes;
    int error; /* of the first write that failed */
    /* The hash of the first `hashed` bytes, while they have come in order and in plain sight. */
    struct hasher *hasher;
    uint64_t hashed;
    struct kept_writes kept;
    bool on_nfs;
    bool reserved;  /* it has blocks past its end */
    bool copied;    /* its bytes came from another file or program */
    uint64_t piece; /* the size of the piece that it goes on with, where there was no file */
};

void save_free(struct save *save);
/* Moves to a state other than STAGED. It touches no file. */
void save_set_in_place(struct save *save, enum save_state state);

/* The file that is being written. */
const char *save_file(const struct save *save);
/* Opens it to read, whatever its mode. */
int save_open_reader(const struct save *save);

/* Bytes have come that the running hash does not cover. */
void save_drop_running_hash(struct save *save);
bool save_running_hash_covers(const struct save *save, int fd);
/* Gives the event the running hash, if that covers the whole file. Returns whether it does. */
bool save_use_running_hash(struct save *save, int fd);
/* For a staged or a temp file: as lost_writes_redo(). `hash` may be that of all of it. */
int save_redo_writes(struct save *save, const struct hash *hash, uint64_t coming, int fd,
                     int error);

/* `now` is where the file is. */
int save_follow(struct save *save, const char *now);
/* Deletes a staged file, and logs that nothing came of the save. */
void save_cancel(struct save *save);
