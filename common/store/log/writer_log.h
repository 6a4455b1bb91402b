/* This process's log in one store. A journal is opened for one operation and closed again: the host
 * program never finds a descriptor of ours open. Thread-safe.
 *
 * Trouble with history never fails the program's call. A journal that could not be opened, or has
 * met an error, takes no more records, and writer_log_close() warns once. */
#pragma once

#include "store/log/event.h"
#include "store/log/writer_id.h"
#include "store/place.h"
#include "store/store.h"

struct writer_log {
    struct store store;
    struct writer *writer;
    struct writer_id id;
    int error;
    bool loose_dirty, held_dirty;
};

/* Makes the store and the log if need be. */
struct writer_log writer_log_open(const char *dir);
void writer_log_close(struct writer_log *log);
#define AUTO_WRITER_LOG CLEANUP(writer_log_close)

/* Numbers the event and notes when it began, unless that is done. */
void writer_log_begin(struct writer_log *log, struct event *event);
void writer_log_add(struct writer_log *log, struct event *event, enum event_state state);
/* Makes all that was logged and taken so far durable. */
void writer_log_sync(struct writer_log *log);

/* Takes in the bytes that an event saves, under its hash. */
void event_contents_keep(struct writer_log *log, const struct event *event, struct taking *intake);
/* Notes what is at the event's path now, and holds on to its bytes in case history lacks them. */
void event_contents_hold_before(struct writer_log *log, struct event *event);
/* The same for a file that is about to change in place, by a copy of its own. */
void event_contents_copy_before(struct writer_log *log, struct event *event);

/* Called after each operation that opened a journal, with the directory and the store. */
void writer_log_listen(void (*listener)(const struct store *store));
/* Whether this process has a log in the directory's store. */
bool writer_log_exists_in(const char *dir);
/* The absolute path of a checkpoint that this process has opened to read. */
void writer_log_note_read(const char *path);
bool writer_log_has_read_in(const char *dir);
/* For the exit record. A failure that is logged counts by itself. -1 takes one back. */
void writer_log_count_failures(int change);
/* Ends every log of this process. */
void writer_log_at_exit(int status);
/* In the child of a fork: the logs are the parent's. */
void writer_log_after_fork(void);
