/* One file being written, from its open to its last close.
 *
 * A staged save writes to a hidden file beside its target, which it replaces at the end, or not at
 * all. A save in place writes to the file itself: history gets a copy of its own before the first
 * change, and recovery undoes a change that has left the file broken. A staged save can go on in
 * place, and does so when a second process opens it to write. */
#pragma once

#include "save/commit.h"

/* What a save in place has done so far. */
struct changes_in_place {
    bool appends;    /* the descriptor has O_APPEND */
    bool overwrites; /* it has done more than add to the end of an earlier file */
    bool created;    /* with O_EXCL */
    bool shared;     /* another process has been writing the file too */
    bool uncopied;   /* see backlog.h */
    /* Until the first change, the file was of a known format; that has no parts which are updated
     * alone; and nothing showed it to be damaged. */
    bool was_known, was_one_piece, was_good;
    uint64_t skipped, written;
    uint64_t from_start; /* how much of `written` came in order from byte 0 */
    bool unseen;         /* there are writes that reach no wrapper, since `dirtied` was read */
    uint64_t dirtied;
};

struct save {
    struct place place;
    struct event event;
    char *staged;  /* absolute; NULL in place */
    bool changing; /* in place: the first change has been announced */
    struct changes_in_place changes;
    int error; /* of the first write that failed */
    /* The hash of the first `hashed` bytes, while they have come in order and in plain sight. */
    struct hasher *hasher;
    uint64_t hashed;
    bool reserved;  /* it has blocks past its end */
    bool copied;    /* its bytes came from another file or program */
    uint64_t piece; /* the size of the piece that it goes on with, where there was no file */
};

void save_free(struct save *save);

/* Makes the staged file and returns a descriptor of it, the lowest free one, opened with `flags`.
 */
int staged_save_create(struct save *save, int flags, mode_t mode);
/* Stages the piece at the path `aside` (see aside.h), and opens it likewise. */
int staged_save_resume(struct save *save, const char *aside, int flags);
/* The file, or a folder above it, was renamed; `now` is where the file is. */
int save_follow(struct save *save, const char *now);

/* Opens the file being written, to read, whatever its mode. */
int save_open_reader(const struct save *save);
/* Gives the event the running hash, if that covers the whole file. */
void save_use_running_hash(struct save *save, int fd);
/* Checks the file, then commits or rejects it. A rejection is reported and is no error. */
int save_finish(struct save *save, int fd);
/* Its half for a save in place: an incomplete file cannot be turned away, only reported. */
int in_place_finish(struct save *save, int fd);
/* At the program's fsync: commits if the file is whole so far, and goes on in place. */
int save_sync(struct save *save, int fd);
/* Gives a staged file its name unchecked, and goes on in place. */
int staged_save_give_name(struct save *save);
/* The same for the file `staged` of another process, which this save then writes too. */
int staged_save_join(struct save *save, const char *staged);
/* Another process has joined this save. */
void staged_save_was_joined(struct save *save);

/* Before the first change in place, if there is no saying when that comes. */
void in_place_will_change(struct save *save);
/* Around a write, and before a truncation. `offset` is where the call says. */
void in_place_will_write(struct save *save, uint64_t offset, uint64_t length);
void in_place_has_written(struct save *save, uint64_t offset, uint64_t length);
void in_place_will_truncate(struct save *save, uint64_t size);
/* Before writes that we do not see, as through a stream or a mapping. */
void in_place_will_write_unseen(struct save *save);
/* For a file that is being written already, or whose earlier bytes are gone. */
void in_place_has_begun(struct save *save, unsigned flags);
/* Another program goes on writing, so only a fold can say how the save ended. */
void save_leave(struct save *save);
/* The program deleted the file, or moved it, before it was done. */
void save_cancel(struct save *save);
