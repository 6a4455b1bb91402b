/* What the commands share. Each is a file that defines one `struct command`, listed in main.c. */
#pragma once

#include "fold/fold.h"

#include <jansson.h>

enum { EXIT_FINE, EXIT_FAILED, EXIT_USAGE };

struct flag {
    const char *name;     /* without the dashes */
    const char *argument; /* NULL for a switch */
    const char *help;     /* NULL hides it */
    char letter;
};

struct given {
    const char *name, *value;
};

struct invocation {
    const struct command *command;
    const char *dir; /* of -C; "." by default */
    bool json;
    char **arguments; /* ends with NULL */
    size_t count;
    VEC(struct given) given;
};

struct command {
    const char *name, *arguments, *summary, *details;
    size_t least, most;       /* arguments */
    const struct flag *flags; /* ends with a zeroed one; may be NULL */
    bool reports;             /* takes --json */
    bool takes_settings; /* has a flag for each setting, and its arguments are a command line */
    int (*run)(const struct invocation *call); /* the exit status */
};

#define ANY_NUMBER SIZE_MAX

/* The last value given for a flag, "" for a switch, or NULL. */
const char *flag_value(const struct invocation *call, const char *name);
/* These leave `value` alone if the flag is absent. A bad one is reported, and gives false. */
bool flag_count(const struct invocation *call, const char *name, uint64_t *value);
bool flag_size(const struct invocation *call, const char *name, uint64_t *value);

/* Output. Everything that is formatted here is escaped, so users' text goes in as it is. */

/* Prints "ckptsafe: MESSAGE" on stderr and returns EXIT_FAILED. */
int fail(const char *format, ...) PRINTF_LIKE(1, 2);
/* The same, followed by the meaning of a negative errno. */
int fail_with(int error, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same with a pointer to --help; returns EXIT_USAGE. */
int fail_usage(const struct invocation *call, const char *format, ...) PRINTF_LIKE(2, 3);
/* A line after a failure. Returns EXIT_FAILED. */
int hint(const char *format, ...) PRINTF_LIKE(1, 2);
/* One line on stdout. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
bool use_colour(void);

/* A string, or null for NULL. A byte that is not UTF-8 becomes the text \xNN. */
json_t *json_text(const char *text);
json_t *json_texts(const strings *texts);
/* An integer where it is one, and null for NAN or an infinity. */
json_t *json_figure(double value);
/* Prints it and drops the reference. Returns an exit status. */
int json_print(json_t *value);

/* A line on a terminal's stderr that counts the bytes of long work. `total` may be 0. */
struct meter {
    struct pace pace;
    const char *label;
    uint64_t done, total;
    int64_t shown;
    bool visible;
};

const struct pace *meter_start(struct meter *meter, const char *label, uint64_t total);
void meter_end(struct meter *meter);
#define AUTO_METER CLEANUP(meter_end)

/* Finding things. Each reports its own failure and returns an exit status. */

/* The checkpoint directory that `given` means: itself, or the only one below it. */
int find_directory(const char *given, char **dir);
/* Finds, opens and folds, so that the last save shows. */
int open_history(const char *given, enum scan scan, struct history **history);
/* The same, but `given` may also be an experiment's numbered folder, which is then the scope. */
int open_experiment(const char *given, struct history **history);
/* For an open history: makes the numbered folder `scope` its scope. `given` is as it was typed. */
int choose_experiment(struct history *history, const char *given, const char *scope);
/* If `given` is a numbered folder in a checkpoint directory, the path of that; else NULL. */
char *find_directory_above(const char *given, char **scope);
/* A path that the user typed, as the history spells it; NULL for want of memory. It is relative to
 * the directory of -C, unless it leads there from the working directory. */
char *path_in_history(const struct history *history, const char *typed);
/* Only finds and opens. */
int open_unfolded(const char *given, struct history **history);
/* Opens exactly this absolute directory. */
int open_directory(const char *dir, bool create, struct history **history);
/* If the fold fails, it warns and gives a fresh handle on what the ledger has. */
int fold_or_warn(struct history **history, struct fold *fold);
int lock_history(struct history *history);
int find_version(struct history *history, const char *ref, struct version **version);
/* The path of libckptsafe.so or ckptsafe-mount, or NULL. */
char *find_companion(const char *name);
