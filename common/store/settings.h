/* The CKPTSAFE_* settings. One table serves the environment, the flags of `ckptsafe run`, and
 * the keys of `ckptsafe config`. */
#pragma once

#include "store/record.h"
#include "sys/notice.h"

/* `ckptsafe run` names a file in this variable: see log/run_trail.h. */
#define REPORT_VARIABLE "CKPTSAFE_REPORT"

/* How much history is kept. 0 is no limit. */
struct limits {
    uint64_t keep, keep_optimizer, max_size;
    uint64_t keep_best; /* how many of the best the others spare */
    const char *metric; /* NAME[:min|max] that says which those are, or NULL. It is not owned. */
};

static inline bool limits_any(struct limits limits)
{
    return limits.keep || limits.keep_optimizer || limits.max_size;
}

struct settings {
    /* Colon-separated lists, or NULL. `dirs`, `store` and `spool` are absolute. */
    char *dirs, *include, *exclude, *set, *store, *spool;
    char *remote, *metric;
    bool background, no_keeper;
    bool spool_synced; /* CKPTSAFE_SYNC=close was asked for, so it holds for the spool too */
    struct limits limits;
    uint64_t spool_max; /* 0 leaves it to spool/spool_room.h */
    int64_t timeout;
    enum notice_level log;
};

struct setting {
    const char *variable, *flag, *argument, *help;
    const char *expected; /* completes "expected ..." */
    bool (*parse)(struct settings *settings, const char *text);
    bool list;
    bool stored; /* `ckptsafe config` can set it for a directory, under the name of its flag */
};

/* Ends with an entry whose `variable` is NULL. */
extern const struct setting SETTINGS[];
#define SETTINGS_MAX 20

/* The stored setting that has this name, or NULL. */
const struct setting *setting_stored_as(const char *key);

extern struct settings settings_in_force;

/* The defaults, until settings_load() has run. */
static inline const struct settings *settings(void)
{
    return &settings_in_force;
}

/* Reads the environment, once, before threads start. A bad value leaves the default in force. */
void settings_load(void);
/* The same again, from the defaults, in a process with one thread. */
void settings_reload(void);
/* Warns, once, of each bad value. */
void settings_complain(void);

/* For the programs that we start, which may change their directory: makes the paths in the
 * environment absolute, and takes the bad values out of it. */
void settings_export(void);

/* As keys of a record. */
void limits_put(struct buf *out, const struct limits *limits);
struct limits limits_get(const struct record *record);
