/* This process's log in one store. It is opened for one operation and closed again, so the host
 * program never finds a descriptor of ours open. Threads may each have it open.
 *
 * Trouble with history never fails the program's call. A log that could not be opened, or has met
 * an error, takes no more records, and writer_log_close() warns once. */
#pragma once

#include "store/cache_handover.h"
#include "store/log/event.h"
#include "store/log/writer_id.h"
#include "store/store.h"

struct writer_log {
    struct store store;
    struct writer *writer; /* what the process remembers of the log between operations */
    struct writer_id id;
    int file;
    int error;
    bool unstarted;               /* the error was that of making the log */
    bool loose_dirty, held_dirty; /* these folders have names that are not durable yet */
    struct cache_handover handover;
};

/* Makes the store and the log if need be. */
struct writer_log writer_log_open(const char *dir);
void writer_log_close(struct writer_log *log);
#define AUTO_WRITER_LOG CLEANUP(writer_log_close)

/* Numbers the event and notes when it began, unless that is done. */
void writer_log_begin(struct writer_log *log, struct event *event);
/* Moves the event to `state`, and appends its record. */
void writer_log_add(struct writer_log *log, struct event *event, enum event_state state);
/* Makes all that was logged and kept so far durable. */
void writer_log_sync(struct writer_log *log);
/* The same, unless the log itself is durable already. */
void writer_log_sync_once(struct writer_log *log);
/* The same before a name changes. With background sync, it only sees to it that they are durable
 * no later than that change, which takes no fsync where the filesystem keeps such things in order.
 */
void writer_log_sync_before_naming(struct writer_log *log);

/* A drainer does what a writer has left in the spool, and logs that as the writer would have. */
struct writer_proxy {
    struct process process;
    const char *launch;         /* the record with which a new log of that process begins */
    int64_t began, ended, time; /* for each event */
};

/* From now on this process, which has one thread, is that one. `proxy` must last. */
void writer_log_act_for(const struct writer_proxy *proxy);
/* Has it go on with the log `id` in the directory's store, whose highest event is `last`. */
int writer_log_take_over(const char *dir, const char *id, uint64_t last);
bool writer_log_goes_on_with(const char *dir, const char *id);

/* The listener is called whenever a log is closed without an error. */
void writer_log_listen(void (*listener)(const struct store *store));
/* This one is asked to make room when a save's record has found none, and says whether to try
 * again. `idle` is its to count in, from 0 for each record. */
void writer_log_listen_for_room(bool (*listener)(unsigned *idle, const char *dir));
/* Whether to try a part of the event's record again that has failed with `error`. */
bool writer_log_made_room(const struct writer_log *log, const struct event *event, int error,
                          unsigned *idle);
/* Whether this process has a log in the directory's store. */
bool writer_log_exists_in(const char *dir);
/* Visits each log of this process that is still there, with the number of its last event. */
void writer_log_each(void (*visit)(const struct store *store, const char *id, uint64_t events));
/* On a mount that can only upload whole files, which it says once. */
bool writer_log_is_impossible_in(const char *dir);
/* The absolute path of a checkpoint that this process has opened to read. */
void writer_log_note_read(const char *path);
bool writer_log_has_read_in(const char *dir);
/* For the exit record. A failure that is logged counts by itself. -1 takes one back. */
void writer_log_count_failures(int change);
/* Ends every log of this process. */
void writer_log_at_exit(int status);
/* In the child of a fork: the logs are the parent's. */
void writer_log_after_fork(void);
