/* The keeper's watch over its host: it notes the deaths of the host's writers in their logs, writes
 * the heartbeat, and tells when there is news to fold. Between checkpoints, its work does not grow
 * with the number of writers, here or elsewhere. Threads may share it. */
#pragma once

#include "store/log/writer_id.h"
#include "store/stamp.h"
#include "store/store.h"

#include <pthread.h>

struct host_report {
    size_t alive, logs; /* of this host */
    uint64_t signature; /* changes when one of them grows, comes or dies */
    uint64_t news;      /* if this host leads others: changes when any of them has saved */
    bool spooled;       /* changes of theirs wait in a spool */
    bool others;        /* other hosts have logs */
    bool leads;         /* of the hosts with a heartbeat, this one sorts first */
};

struct own_writer {
    struct writer_id id;
    struct process process;
    uint64_t size;
    enum vitality vitality;
    enum vitality noted; /* in its log */
    bool spooled;        /* it has markers */
    int64_t seen;        /* alive, by the wall clock; 0 if never */
};

struct host_watch {
    const struct store *store;
    pthread_mutex_t lock;
    struct host_report report;
    VEC(struct own_writer) writers;
    size_t next;
    struct stamp logs;
    uint64_t listing;
    int64_t clock;
    int64_t changed_at, logs_changed_at, clock_read_at, beat_at, beat_due;
    int beat_file;
    bool draining; /* a writer that has markers counts as alive */
};

void host_watch_start(struct host_watch *watch, const struct store *store);
/* Says whether this host's spool has a drainer. */
void host_watch_note_drain(struct host_watch *watch, bool draining);
/* One round. A `thorough` one looks at everything, whatever that costs. */
struct host_report host_watch_look(struct host_watch *watch, bool thorough);
/* Before a fold, so that the report's `news` are those that the fold will see. */
struct host_report host_watch_read_news(struct host_watch *watch);
/* A round, and a heartbeat if one is due, or anyway. */
void host_watch_beat(struct host_watch *watch, bool anyway);
/* Stops the heartbeats for good, and with `remove` ends this host's. */
void host_watch_end(struct host_watch *watch, bool remove);
