/* Finds the command, reads its flags and prints its help. */
#include "cli/invocation.h"

#include "store/settings.h"
#include "sys/text.h"

#include <getopt.h>
#include <malloc.h>
#include <stdio.h>

/* With this, a preloaded shim leaves us alone. */
__attribute__((visibility("default"))) const char ckptsafe_unprotected;

/* clang-format off */
#define COMMAND_LIST(X) \
    X(RUN) X(LOG) X(SHOW) X(STATUS) X(EXPLAIN) X(ROLLBACK) X(RESTORE) X(MOUNT) X(UNMOUNT) \
    X(INSPECT) X(DIFF) X(COMMIT) X(TAG) X(RECOVER) X(VERIFY) X(PACK) X(PRUNE) X(PUSH) X(PULL) \
    X(DOCTOR) X(ENV) X(KEEPER)
/* clang-format on */
#define DECLARE(name) extern const struct command COMMAND_##name;
#define ADDRESS(name) &COMMAND_##name,

COMMAND_LIST(DECLARE)
static const struct command *const COMMANDS[] = {COMMAND_LIST(ADDRESS)};

#define FLAGS_MAX 32
#define FIRST_LONG_FLAG 256

static const struct flag DIRECTORY = {
    "directory", "DIR", "the checkpoint directory, or a folder above it (default: .)", 'C'};
static const struct flag JSON = {"json", NULL, "report as JSON", 0};
static const struct flag HELP = {"help", NULL, "show this help", 'h'};

static size_t flags_of(const struct command *command, struct flag flags[FLAGS_MAX])
{
    size_t count = 0;
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        flags[count++] = *flag;
    for (const struct setting *setting = SETTINGS; command->takes_settings && setting->variable;
         setting++)
        flags[count++] = (struct flag){setting->flag, setting->argument, setting->help, 0};
    if (command->reports)
        flags[count++] = JSON;
    flags[count++] = DIRECTORY;
    flags[count++] = HELP;
    return count;
}

static int print_overview(void)
{
    printf("usage: ckptsafe [-C DIR] COMMAND [OPTION...] [ARGUMENT...]\n\n"
           "Makes every checkpoint atomic, durable and versioned, with no change to the "
           "program.\n\ncommands:\n");
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (COMMANDS[i]->summary)
            printf("  %-9s  %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    printf("\nREF is v12, epoch=10, step=500, a tag, latest, latest~2, previous or last-finite.\n"
           "`ckptsafe COMMAND --help` says more; `ckptsafe --version` prints the version.\n");
    return EXIT_FINE;
}

static int print_help(const struct command *command)
{
    struct flag flags[FLAGS_MAX];
    size_t count = flags_of(command, flags);
    printf("usage: ckptsafe [-C DIR] %s [OPTION...]%s%s\n\n%s\n\noptions:\n", command->name,
           command->arguments ? " " : "", command->arguments ? command->arguments : "",
           command->details ? command->details : command->summary);
    for (const struct flag *flag = flags; flag < flags + count; flag++) {
        char left[64];
        snprintf(left, sizeof left, "--%s%s%s", flag->name, flag->argument ? " " : "",
                 flag->argument ? flag->argument : "");
        if (flag->help)
            printf(flag->letter ? "  %-19s  %s (-%c)\n" : "  %-19s  %s\n", left, flag->help,
                   flag->letter);
    }
    return EXIT_FINE;
}

const char *flag_value(const struct invocation *call, const char *name)
{
    const char *value = NULL;
    VEC_EACH (given, &call->given)
        value = str_equal(given->name, name) ? given->value : value;
    return value;
}

bool flag_count(const struct invocation *call, const char *name, uint64_t *value)
{
    const char *text = flag_value(call, name);
    if (!text || (text_parse_count(text, value) && *value))
        return true;
    fail_usage(call, "--%s '%s': expected a whole number from 1", name, text);
    return false;
}

bool flag_size(const struct invocation *call, const char *name, uint64_t *value)
{
    const char *text = flag_value(call, name);
    if (!text || (text_parse_size(text, value) && *value))
        return true;
    fail_usage(call, "--%s '%s': expected a size such as 500M, 1.5 GB or 2GiB", name, text);
    return false;
}

static int read_flags(struct invocation *call, int argc, char **argv)
{
    struct flag flags[FLAGS_MAX];
    struct option options[FLAGS_MAX + 1] = {{0}};
    AUTO_BUF struct buf letters = {0};
    size_t count = flags_of(call->command, flags);
    buf_puts(&letters, call->command->takes_settings ? "+:" : ":");
    for (size_t i = 0; i < count; i++) {
        options[i] = (struct option){flags[i].name, flags[i].argument != NULL, NULL,
                                     flags[i].letter ? flags[i].letter : FIRST_LONG_FLAG + (int)i};
        if (flags[i].letter)
            buf_printf(&letters, "%c%s", flags[i].letter, flags[i].argument ? ":" : "");
    }
    for (int found; (found = getopt_long(argc, argv, buf_text(&letters), options, NULL)) != -1;) {
        size_t i = 0;
        while (i < count && options[i].val != found)
            i++;
        char letter[] = {'-', (char)optopt, '\0'};
        if (i == count)
            return fail_usage(
                call, found == ':' ? "'%s' needs a value" : "unknown option '%s'",
                optopt > 0 && optopt < FIRST_LONG_FLAG && found != ':' ? letter : argv[optind - 1]);
        if (VEC_PUSH(&call->given, (struct given){flags[i].name, optarg ? optarg : ""}) < 0)
            return fail_with(-ENOMEM, "cannot start");
    }
    call->arguments = argv + optind;
    call->count = argc - optind;
    call->json |= flag_value(call, JSON.name) != NULL;
    call->dir = flag_value(call, DIRECTORY.name) ? flag_value(call, DIRECTORY.name) : call->dir;
    return EXIT_FINE;
}

static int run_command(struct invocation *call, int argc, char **argv)
{
    const struct command *command = call->command;
    int status = read_flags(call, argc, argv);
    if (status != EXIT_FINE)
        return status;
    if (flag_value(call, HELP.name))
        return print_help(command);
    if (call->count < command->least)
        return fail_usage(call, "%s needs %s", command->name, command->arguments);
    if (call->count > command->most)
        return fail_usage(call, "%s does not take '%s'", command->name,
                          call->arguments[command->most]);
    if (call->json && !command->reports)
        return fail_usage(call, "%s has no report to give as JSON", command->name);
    return command->run(call);
}

static int dispatch(struct invocation *call, int argc, char **argv)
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
            return fail_usage(call, "unknown option '%s'", argv[at]);
        else if (!(call->dir = argv[at][2] ? argv[at] + 2 : argv[++at]))
            return fail_usage(call, "'-C' needs a directory");
    }
    if (at >= argc)
        return fail_usage(call, "no command given");
    bool help = str_equal(argv[at], "help");
    if (help && ++at == argc)
        return print_overview();
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (str_equal(argv[at], COMMANDS[i]->name)) {
            call->command = COMMANDS[i];
            return help ? print_help(call->command) : run_command(call, argc - at, argv + at);
        }
    return fail_usage(call, "unknown command '%s'", argv[at]);
}

static void print_notice(enum notice_level level, const char *line)
{
    (void)level;
    fprintf(stderr, "ckptsafe: %s\n", line);
}

int main(int argc, char **argv)
{
    /* Jobs of a few MiB come and go, and fresh pages cost more than the work on them. */
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, 8 * MIB);
    settings_load();
    notice_listen(print_notice, MAX(settings()->log, NOTICE_WARNING));
    struct invocation call = {.dir = "."};
    int status = dispatch(&call, argc, argv);
    VEC_FREE(&call.given);
    if (fflush(stdout) != 0 || ferror(stdout))
        return status ? status : fail_with(last_error(), "cannot write the output");
    return status;
}
