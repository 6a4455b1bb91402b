/* Finds the command, runs it, and prints its failure. */
#include "cli/installed_files.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "spool/drainer.h"
#include "store/settings.h"

#include <malloc.h>

/* With this, a preloaded shim leaves us alone. */
__attribute__((visibility("default"))) const char ckptsafe_unprotected;

/* clang-format off */
#define COMMAND_LIST(X) \
    X(RUN) X(LS) X(LOG) X(SHOW) X(STATUS) X(REPORT) X(EXPLAIN) X(ROLLBACK) X(RESTORE) X(EXPORT) \
    X(FORK) X(MOUNT) X(UNMOUNT) X(INSPECT) X(DIFF) X(COMMIT) X(TAG) X(RECOVER) X(VERIFY) X(CONFIG) \
    X(PACK) X(PRUNE) X(FORGET) X(PUSH) X(PULL) X(DRAIN) X(DOCTOR) X(ENV) X(KEEPER) X(ROOM) X(TORN) \
    X(CHECK_COMPRESSED)
/* clang-format on */
#define DECLARE(name) extern const struct command COMMAND_##name;
#define ADDRESS(name) &COMMAND_##name,

COMMAND_LIST(DECLARE)
static const struct command *const COMMANDS[] = {COMMAND_LIST(ADDRESS)};

static int print_overview(void)
{
    printf("usage: ckptsafe [-C DIR] COMMAND [OPTION...] [ARGUMENT...]\n\n"
           "Makes every checkpoint atomic, durable and versioned, with no change to the "
           "program.\n\ncommands:\n");
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (COMMANDS[i]->summary)
            printf("  %-9s  %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    printf("\nREF is v12, epoch=10, step=500, a tag, latest, latest~2, previous, best,\n"
           "best:METRIC, last-good or last-finite.\n"
           "`ckptsafe COMMAND --help` says more; `ckptsafe --version` prints the version.\n");
    return EXIT_FINE;
}

static int run_named_command(struct invocation *call, int argc, char **argv)
{
    int at = 1;
    for (; at < argc && *argv[at] == '-'; at++) {
        if (str_equal(argv[at], "--version") || str_equal(argv[at], "-V"))
            return puts("ckptsafe " CKPTSAFE_VERSION) < 0;
        if (str_equal(argv[at], "--help") || str_equal(argv[at], "-h"))
            return print_overview();
        if (str_equal(argv[at], "--json"))
            call->json = true;
        else if (!str_starts(argv[at], "-C"))
            return invocation_refuse(call, "unknown option '%s'", argv[at]);
        else if (!(call->dir = argv[at][2] ? argv[at] + 2 : argv[++at]))
            return invocation_refuse(call, "'-C' needs a directory");
        else
            call->has_dir = true;
    }
    if (at >= argc)
        return invocation_refuse(call, "no command given");
    bool help = str_equal(argv[at], "help");
    if (help && ++at == argc)
        return print_overview();
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (str_equal(argv[at], COMMANDS[i]->name)) {
            call->command = COMMANDS[i];
            return help ? invocation_print_help(call->command)
                        : invocation_run(call, argc - at, argv + at);
        }
    return invocation_refuse(call, "unknown command '%s'", argv[at]);
}

int main(int argc, char **argv)
{
    /* Jobs of a few MiB come and go, and fresh pages cost more than the work on them. */
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, 8 * MIB);
    settings_load();
    print_what_the_core_tells();
    drainer_listen(installed_command);
    AUTO_BUF struct buf why = {0};
    struct invocation call = {.dir = ".", .why = &why};
    int result = run_named_command(&call, argc, argv);
    VEC_FREE(&call.given);
    if ((fflush(stdout) != 0 || ferror(stdout)) && result == EXIT_FINE)
        result = problem_with(&why, last_error(), "cannot write the output");
    print_problem(&why);
    if (result < 0)
        return result == WRONG_CALL ? EXIT_USAGE : EXIT_FAILED;
    return result;
}
