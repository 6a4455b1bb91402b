/* One thing that a writer did to one path. It is logged anew, whole, each time its state changes,
 * and the last record counts. The shim records facts; sets/ decides what they mean.
 *
 *   OPEN ----> INTENT ----> DONE
 *     |          |
 *     +----------+--------> FAILED, CANCELLED
 *     +-------------------> LEFT */
#pragma once

#include "store/stamp.h"

enum event_kind {
    EVENT_SAVE,
    EVENT_DELETE,
    EVENT_SYMLINK,
    EVENT_FOLDER, /* a step folder was made */
    EVENT_FOUND,  /* `before` was there, and may be replaced without our seeing it */
    EVENT_READ,
    EVENT_WIPE, /* the directory itself was removed */
};

enum event_state {
    EVENT_OPEN,   /* being written */
    EVENT_INTENT, /* about to take effect */
    EVENT_DONE,
    EVENT_FAILED,
    EVENT_CANCELLED, /* the call failed, or changed nothing */
    EVENT_LEFT,      /* another program has the descriptor, and writes in place */
};

enum event_flag {
    EVENT_IN_PLACE = 1 << 0,
    EVENT_MINOR = 1 << 1,      /* a companion or sidecar: no checkpoint on its own */
    EVENT_MOVED = 1 << 2,      /* one half of a rename between two protected names */
    EVENT_CONTINUES = 1 << 3,  /* the same save as this writer's last one of this path */
    EVENT_SYNCED = 1 << 4,     /* the program has fsynced it, so it must not be undone */
    EVENT_BACKGROUND = 1 << 5, /* nothing of it was fsynced */
    EVENT_UNNAMED = 1 << 6,    /* `path` is a temp file that a raw system call will rename */
    EVENT_SPOILED = 1 << 7,    /* it failed, and the live file shows it */
    EVENT_RESOLVED = 1 << 8,   /* a fold has judged it, after its writer's death */
    EVENT_HELD = 1 << 9,       /* held/TAG has the bytes of `before` */
    EVENT_COPIED = 1 << 10,    /* loose/ has the bytes of `before`, under `before_hash` */
    EVENT_HASHED = 1 << 11,    /* `hash` is known */
    EVENT_LEADS = 1 << 12,     /* a sidecar that was written just before the next save */
    EVENT_WHOLE = 1 << 13,     /* it came with a renamed folder, in which nothing can be missing */
    EVENT_BLIND = 1 << 14,     /* `before` says nothing of what history should have had */
    EVENT_APPENDED = 1 << 15,  /* it only added to the end of the file, so it is never undone */
    EVENT_REWRITING = 1 << 16, /* it is being written anew from its start, and not to its end yet */
    EVENT_OVER_CUT = 1 << 17,  /* it replaces a file that was incomplete itself */
    EVENT_CUT = 1 << 18,       /* it was left incomplete, as the rest may be yet to come */
    EVENT_LOST = 1 << 19,      /* its writer took it for done, but a disk has not kept it */
    EVENT_SPOOLED = 1 << 20,   /* it announces a change that waits in a spool */
    EVENT_DRAINED = 1 << 21,   /* a drainer has logged it, with the times of its announcement */
};

struct event {
    uint64_t number; /* from 1 in each log */
    enum event_kind kind;
    enum event_state state;
    unsigned flags;
    /* By the store's clock, which orders the events of different hosts. `time` is the writer's. */
    int64_t began, ended, time;
    const char *path;
    const char *staged; /* the name, in the same folder, that the bytes have until the rename */
    const char *link;   /* a symlink's target */
    struct stamp before, after;
    struct hash before_hash, hash;
};

void event_put(struct buf *out, const struct event *event);
/* False if the record is no sound event. Strings point into it. */
bool event_get(const struct record *record, struct event *event);
