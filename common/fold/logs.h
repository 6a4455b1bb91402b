/* Reads the writers' logs, as far as the ledger has not taken them in.
 *
 * A fold marks each event that it has dealt with as taken, and stages a cursor for each log, so
 * that the next fold starts after them. A dead writer's log is removed once all of it is taken. */
#pragma once

#include "ledger/history.h"
#include "store/log/event.h"
#include "store/log/writer_id.h"

enum fate { FATE_ALIVE, FATE_UNSURE, FATE_DEAD };

/* As far as it can be told without waiting. liveness.h decides the rest. */
enum fate fate_at_sight(const struct store *store, const struct process *process, struct host here);

struct logged {
    struct event event;
    struct log *log;
    uint64_t offset; /* of its first record */
    bool taken;
};

struct number_range {
    uint64_t first, last;
};

struct log {
    const char *id;
    struct process process;
    bool local; /* of this host */
    enum fate fate;
    bool exited; /* its last word is an exit with `status` */
    int status;
    bool had_failures;  /* it says that a save failed, here or in another directory */
    int64_t last_seen;  /* by the store's clock: its exit, or else its last sign of life */
    int64_t clock_lead; /* of the store's clock over its own */
    bool end_noted;     /* no later heartbeat of its host speaks for it */
    bool awaited;       /* a set that is not judged yet needs to know how it ended */
    bool is_new;        /* the ledger has never heard of it */
    bool is_mine;
    bool changed;
    bool spooled;    /* changes of its wait in a spool */
    bool spool_here; /* and this process can get at that */
    bool given_up;   /* by this fold */
    bool ended;      /* the process itself is known to be dead */
    uint32_t spool_user;
    uint32_t index; /* among its run's writers */
    uint64_t size;
    int64_t mtime, idle;

    struct origin origin;
    const char *run, *spool;
    uint32_t ranks;
    const char *rendezvous, *attempt, *node; /* as in store/log/launcher.h; may be NULL */
    int64_t started;                         /* by its own clock; 0 if unknown */
    struct process root;                     /* pid 0 if a launcher named the run */

    VEC(struct logged) events; /* by number */
    VEC(struct number_range) taken;
    uint64_t start; /* from where it has been read */
    uint64_t end;   /* of its last event's record */
    uint64_t exit_offset, death_offset;
    uint64_t lost_events; /* how many it had logged when it found its spool lost */
    int64_t drained;      /* when the change was announced that a drainer has last logged */
};

struct logs {
    VEC(struct log *) all;
    struct map by_id;
    struct arena arena;
};

int logs_load(struct history *history, struct logs *logs);
/* The same, but none unless a writer may have changes in a spool. */
int logs_load_spooling(struct history *history, struct logs *logs);
/* Takes in what has been added since. Its events move. */
int logs_read_again(const struct store *store, struct logs *logs, struct log *log);
void logs_free(struct logs *logs);
#define AUTO_LOGS CLEANUP(logs_free)

typedef VEC(struct logged *) logged_list;

/* Every event that is not taken yet, in the order in which they took effect. */
int logged_in_order(struct logs *logs, logged_list *list);

#define EACH_LOGGED(logged, logs)               \
    VEC_EACH (each_log, &(logs)->all)           \
        VEC_EACH (logged, &(*each_log)->events) \
            if (!logged->taken)

/* Whether it may still save something. */
static inline bool log_is_active(const struct log *log)
{
    return log->fate != FATE_DEAD && (!log->exited || log->spooled);
}

/* Whether it names a spool, which may be on this host. */
bool log_spool_may_be_here(const struct log *log);

static inline bool event_is_open_announcement(const struct event *event)
{
    return (event->flags & EVENT_SPOOLED) && event->state == EVENT_OPEN;
}

/* Whether it announces a change that its own writer has since given up. */
static inline bool logged_is_declared_lost(const struct logged *logged)
{
    return event_is_open_announcement(&logged->event) &&
           logged->event.number <= logged->log->lost_events;
}

/* Whether it announces a change that the drainer has not begun to log. */
static inline bool logged_waits_in_spool(const struct logged *logged)
{
    return event_is_open_announcement(&logged->event) &&
           logged->event.ended != logged->log->drained;
}

/* An event that changed no name, and is of interest only for what it saw. */
bool event_is_inert(const struct event *event);
/* Whether the event that a file of the store is tagged with may still need it. */
bool logs_need_tag(const struct logs *logs, const char *tag);

/* Whether a save that is not finished has this staged name. */
bool logs_have_open(const struct logs *logs, const char *staged);

/* Whether a writer has logged a change of this path since its log was read. */
bool logs_have_news_of(const struct store *store, const struct logs *logs, const char *path);

void logged_take(struct logged *logged);
/* Stages the cursor of each log that is new, or had events taken. */
int logs_stage_cursors(struct history *history, struct logs *logs);
/* After the commit: removes the logs of the dead that have nothing left to say. */
void logs_retire(struct history *history, const struct logs *logs);
