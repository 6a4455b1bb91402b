/* A file that the program has open to write, and the states that the shim gives it.
 *
 *   State       The file is                                         Entered by an open of
 *   ----------  --------------------------------------------------  -------------------------------
 *   UNFOLLOWED  none of our business                                a log to append to; any to read
 *   MARKED      of no interest until it is renamed or closed        a name that says nothing
 *   IDLE        the same, but it has a struct open_file already     the same
 *   SIDECAR     a text that may join a set (sidecars.h)             a text that is started afresh
 *   WATCHED     a checkpoint only if its content says so, at close  an unknown name beside a store
 *   TEMP        likely to be renamed into place (temp_files.h)      a temp file's name
 *   SPOOLED     written in the spool (spool/spooled_files.h)        see spool/spool_opening.h
 *   SAVING      protected; save/save.h has the states within this   a checkpoint; a due sidecar
 *
 *   State         Event                     What is done                           Next
 *   ------------  ------------------------  -------------------------------------  ----------
 *   TEMP          a write                   hashed; recorded at its last byte      TEMP
 *   SAVING        a write or truncation     hashed if staged, else logged first    SAVING
 *   SAVING        an fsync                  committed if staged, else logged       SAVING
 *   SAVING        a shared mapping, a lock  it gets its name, if it is staged      SAVING
 *                 of the process, a link,
 *                 a rename, HDF5's flush
 *   SAVING        its name is deleted or    the save is cancelled                  IDLE
 *                 replaced while staged
 *   SIDECAR       a rename                                                         SIDECAR
 *   the others    a rename to a protected   synced; it goes on as a save in place  SAVING
 *                 name
 *   the others    a rename to a name whose                                         WATCHED
 *                 content decides
 *   SAVING        any other rename                                                 WATCHED
 *   SAVING        an exec                   as at an fsync if it is staged and     SAVING
 *                                           will be closed; else left to a fold
 *   any           a fork, in the child      only an UNCHANGED save is kept         UNFOLLOWED
 *   up to WATCHED a close, now and then     looked at (other_files.h)              the end
 *   SIDECAR       the last close            it joins a set that is near in time    the end
 *   WATCHED       the last close, or exit   recorded if it is of a known format    the end
 *   TEMP          the last close, or exit   recorded if it has been renamed        the end
 *   SPOOLED       the last close, or exit   it gets its turn, or goes direct       the end
 *   SPOOLED       see going_direct.h        it moves out of the spool              any other
 *   SAVING        the last close, or exit   committed, rejected, or left to a      the end
 *                                           child that is still writing it
 *
 * Any other pair changes nothing. The order of the states counts: exit ends those from WATCHED on,
 * and writes are followed from TEMP on. All below is for use inside a guard, on a file that is
 * locked (see file_table.h). */
#pragma once

#include "save/save.h"

#include <pthread.h>
#include <stdio.h>

enum open_file_state {
    OPEN_UNFOLLOWED,
    OPEN_MARKED,
    OPEN_IDLE,
    OPEN_SIDECAR,
    OPEN_WATCHED,
    OPEN_TEMP,
    OPEN_SPOOLED,
    OPEN_SAVING,
};

struct spooled_file {
    uint64_t id; /* of its entry, as are these three: */
    unsigned flags;
    uint32_t mode, made;
    bool nameless; /* nothing more is to come of it */
    bool met_full_disk;
    bool may_begin; /* of a TEMP file, once `grown` is big: see spool/growing_temp_files.h */
    uint64_t grown;
    struct stamp queued; /* as it was when it got its turn, if it has */
};

struct open_file {
    /* Under the table's lock: */
    struct open_file *next;
    unsigned holders, users;
    char *staged_path, *staged_name; /* copies, for the index */
    const void *mapped;

    pthread_mutex_t lock; /* for the rest. It is taken before the table's. */
    enum open_file_state state;
    struct save save; /* WATCHED uses its place, and TEMP its event and hash too */
    uint64_t inode;
    unsigned children; /* how many this process had started at the open */
    /* SIDECAR, and WATCHED if it may prove to be one: */
    char *given; /* its path */
    int64_t opened;
    struct spooled_file spooled;
    /* TEMP, SPOOLED and SAVING: */
    uint64_t written, flushed, presize;
    int64_t room_assured;     /* how much a stream may yet write before room is looked at again */
    const void *failed_bytes; /* of the write that set save.error, in case it is tried again */
    /* SAVING: */
    bool exclusive; /* it was made with O_EXCL */
    bool overtaken; /* a later save of its path has begun; it had `overtaken_at` bytes then */
    uint64_t overtaken_at;
    void *mapping;
    void *lock_mapping; /* see lock_handler.c */
    bool locked_out;    /* a lock was refused */
    /* It is open on a good file, while a piece that ends at `piece_end` awaits the rest. */
    bool may_continue;
    uint64_t piece_end;
    unsigned superblocks; /* how often an HDF5 file's superblock has been written */
};

/* Locked and in use, or NULL. */
struct open_file *open_file_new(enum open_file_state state);

/* Whether its save is staged. If another process has joined it, it goes on in place from now. */
bool open_file_still_staged(struct open_file *file);
int open_file_give_name(struct open_file *file);
void open_file_cancel(struct open_file *file);
/* The program's fsync of `fd` has succeeded. Returns what the program should hear. */
int open_file_synced(struct open_file *file, int fd);
void open_file_mapped(struct open_file *file, void *address);
/* Whether it is a save that has not changed the file under its name yet. */
bool open_file_is_unwritten(const struct open_file *file);
void open_file_renamed(struct open_file *file, const struct place *to);

/* After a write, an fsync or a close has failed. Returns 0 if that was for want of room, and all
 * that was written before has been written again; and else `error`. */
int open_file_redo_writes(struct open_file *file, int fd, uint64_t coming, int error);
/* Remembers the first error that has lost bytes. `bytes` are those of a failed write, or NULL. */
void open_file_note_error(struct open_file *file, int error, const void *bytes);
/* Drops the running hash if a child, or `stream`, may have written to the file. */
void open_file_note_other_writers(struct open_file *file, FILE *stream);

/* The same for each of its descriptors. */
void open_file_note_streams(struct open_file *file);
/* Cancels the event of a SPOOLED file. What that found under the name was the spool's view, so
 * history must not take it for the real file. */
void open_file_withdraw_spooled(struct open_file *file);
/* Opens a SPOOLED file to read, by one of its descriptors: the drainer may have taken its name. */
int open_file_spooled_reader(const struct open_file *file);

/* A child that is started while a file is open may hold it too. This needs no guard. */
void open_file_note_child(void);
bool open_file_may_be_inherited(const struct open_file *file);

/* The room that a new file is likely to need: that of the file before it, if there is one, or else
 * the largest size that was noted. */
uint64_t open_file_expected_size(uint64_t predecessor);
void open_file_note_size(uint64_t bytes);
