/* A command and its flags, and one call of it. Each file of commands/ defines one `struct command`,
 * which main.c lists.
 *
 * A command returns its exit status, or a negative error as the core does. It does not print its
 * failure: it words that in the call's `why` (problem.h), and main() prints it. */
#pragma once

#include "store/problem.h"
#include "sys/containers/vec.h"

enum { EXIT_FINE, EXIT_FAILED, EXIT_USAGE };

/* The error that ends in EXIT_USAGE. No errno is this big. */
#define WRONG_CALL (-4096)

struct flag {
    const char *name;     /* without the dashes */
    const char *argument; /* NULL for a switch */
    const char *help;     /* NULL hides it */
    char letter;
};

struct given_flag {
    const char *name, *value;
};

struct invocation {
    const struct command *command;
    const char *dir; /* of -C; "." by default */
    bool has_dir, json;
    char **arguments; /* ends with NULL */
    size_t count;
    VEC(struct given_flag) given;
    struct buf *why;
};

struct command {
    const char *name, *arguments, *summary, *details;
    size_t least, most;       /* arguments */
    const struct flag *flags; /* ends with a zeroed one; may be NULL */
    bool reports;             /* takes --json */
    bool takes_settings; /* has a flag for each setting, and its arguments are a command line */
    int (*run)(const struct invocation *call);
};

#define ANY_NUMBER SIZE_MAX

/* Reads the flags and arguments of the call's command, whose name is `argv[0]`, and runs it. */
int invocation_run(struct invocation *call, int argc, char **argv);
int invocation_print_help(const struct command *command);
/* Words a wrong call, with a pointer to --help. Returns WRONG_CALL. */
int invocation_refuse(const struct invocation *call, const char *format, ...) PRINTF_LIKE(2, 3);

/* The last value given for a flag, "" for a switch, or NULL. */
const char *flag_value(const struct invocation *call, const char *name);
/* Puts the settings that flags give in force, and in the environment. It warns of bad values. */
void invocation_export_settings(const struct invocation *call);
/* These leave `value` alone if the flag is absent. A bad one is a wrong call. */
int flag_count(const struct invocation *call, const char *name, uint64_t *value);
int flag_size(const struct invocation *call, const char *name, uint64_t *value);
