#include "cli/invocation.h"

#include "store/settings.h"
#include "sys/text.h"

#include <getopt.h>
#include <stdio.h>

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

int invocation_print_help(const struct command *command)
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

int invocation_refuse(const struct invocation *call, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    problem_append(call->why, format, args);
    va_end(args);
    problem_hint(call->why, "see `ckptsafe %s%s--help`", call->command ? call->command->name : "",
                 call->command ? " " : "");
    return WRONG_CALL;
}

const char *flag_value(const struct invocation *call, const char *name)
{
    const char *value = NULL;
    VEC_EACH (given, &call->given)
        value = str_equal(given->name, name) ? given->value : value;
    return value;
}

/* A flag that takes a list may be given several times. */
void invocation_export_settings(const struct invocation *call)
{
    for (const struct setting *setting = SETTINGS; setting->variable; setting++) {
        AUTO_BUF struct buf value = {0};
        VEC_EACH (given, &call->given) {
            if (!str_equal(given->name, setting->flag))
                continue;
            buf_truncate(&value, setting->list ? value.length : 0);
            buf_printf(&value, "%s%s", value.length ? ":" : "", given->value);
        }
        if (value.data)
            setenv(setting->variable, value.data, 1);
    }
    settings_load();
    settings_complain();
    settings_export();
}

int flag_count(const struct invocation *call, const char *name, uint64_t *value)
{
    const char *text = flag_value(call, name);
    if (!text || (text_parse_count(text, value) && *value))
        return 0;
    return invocation_refuse(call, "--%s '%s': expected a whole number from 1", name, text);
}

int flag_size(const struct invocation *call, const char *name, uint64_t *value)
{
    const char *text = flag_value(call, name);
    if (!text || (text_parse_size(text, value) && *value))
        return 0;
    return invocation_refuse(call, "--%s '%s': expected a size such as 500M, 1.5 GB or 2GiB", name,
                             text);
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
            return invocation_refuse(
                call, found == ':' ? "'%s' needs a value" : "unknown option '%s'",
                optopt > 0 && optopt < FIRST_LONG_FLAG && found != ':' ? letter : argv[optind - 1]);
        if (VEC_PUSH(&call->given, (struct given_flag){flags[i].name, optarg ? optarg : ""}) < 0)
            return problem_with(call->why, -ENOMEM, "cannot start");
    }
    call->arguments = argv + optind;
    call->count = argc - optind;
    call->json |= flag_value(call, JSON.name) != NULL;
    call->has_dir |= flag_value(call, DIRECTORY.name) != NULL;
    call->dir = flag_value(call, DIRECTORY.name) ? flag_value(call, DIRECTORY.name) : call->dir;
    return 0;
}

int invocation_run(struct invocation *call, int argc, char **argv)
{
    const struct command *command = call->command;
    TRY(read_flags(call, argc, argv));
    if (flag_value(call, HELP.name))
        return invocation_print_help(command);
    if (call->count < command->least)
        return invocation_refuse(call, "%s needs %s", command->name, command->arguments);
    if (call->count > command->most)
        return invocation_refuse(call, "%s does not take '%s'", command->name,
                                 call->arguments[command->most]);
    if (call->json && !command->reports)
        return invocation_refuse(call, "%s has no report to give as JSON", command->name);
    return command->run(call);
}
