/* This process's log in one store. A journal is opened for one operation and closed again: the host
 * program never finds a descriptor of ours open. Thread-safe.
 *
 * Trouble with history never fails the program's call. A journal that could not be opened, or has
 * met an error, takes no more records, and journal_close() warns once. */
#pragma once

#include "store/log/event.h"
#include "store/log/writer_id.h"
#include "store/place.h"
#include "store/store.h"

struct journal {
    struct store store;
    struct writer *writer;
    struct writer_id id;
    int error;
    bool loose_dirty, held_dirty;
};

/* Makes the store and the log if need be. */
struct journal journal_open(const char *dir);
void journal_close(struct journal *journal);
#define AUTO_JOURNAL CLEANUP(journal_close)

/* Numbers the event and notes when it began, unless that is done. */
void journal_begin(struct journal *journal, struct event *event);
void journal_log(struct journal *journal, struct event *event, enum event_state state);
/* Makes all that was logged and taken so far durable. */
void journal_sync(struct journal *journal);

/* Takes in the bytes that an event saves, under its hash. */
void journal_take(struct journal *journal, const struct event *event, struct taking *taking);
/* Notes what is at the event's path now, and holds on to its bytes in case history lacks them. */
void journal_hold(struct journal *journal, struct event *event);
/* The same for a file that is about to change in place, by a copy of its own. */
void journal_copy_before(struct journal *journal, struct event *event);

/* Called after each operation that opened a journal, with the directory and the store. */
void journal_listen(void (*listener)(const struct store *store));
/* Whether this process has a log in the directory's store. */
bool journal_started(const char *dir);
/* The absolute path of a checkpoint that this process has opened to read. */
void journal_note_read(const char *path);
bool journal_has_read_in(const char *dir);
/* For the exit record. A failure that is logged counts by itself. -1 takes one back. */
void journal_count_failures(int change);
/* Ends every log of this process. */
void journal_exit(int status);
/* In the child of a fork: the logs are the parent's. */
void journal_forget(void);
