/* The CKPTSAFE_* settings. One table serves the environment and the flags of `ckptsafe run`. */
#pragma once

#include "sys/notice.h"

/* `ckptsafe run` names a file in this variable, and each writer appends its checkpoint directories
 * to it, each followed by a NUL. */
#define REPORT_VARIABLE "CKPTSAFE_REPORT"

struct settings {
    /* Colon-separated lists, or NULL. `dirs` and `store` are absolute. */
    char *dirs, *include, *exclude, *set, *store;
    char *remote;
    bool background, no_keeper;
    uint64_t keep, max_size; /* 0: no limit */
    int64_t timeout;
    enum notice_level log;
};

struct setting {
    const char *variable, *flag, *argument, *help;
    const char *expected; /* completes "expected ..." */
    bool list;
    bool (*parse)(struct settings *settings, const char *text);
};

/* Ends with an entry whose `variable` is NULL. */
extern const struct setting SETTINGS[];

extern struct settings settings_in_force;

/* The defaults, until settings_load() has run. */
static inline const struct settings *settings(void)
{
    return &settings_in_force;
}

/* Reads the environment, once, before threads start. A bad value leaves the default in force. */
void settings_load(void);
/* Warns, once, of each bad value. */
void settings_complain(void);

/* For the programs that we start, which may change their directory: makes the paths in the
 * environment absolute, and takes the bad values out of it. */
void settings_export(void);
