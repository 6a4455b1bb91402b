/* ckptsafe env: the LD_PRELOAD line for a shell, and those of the settings that are given. */
#include "cli/installed_files.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "report/json_values.h"
#include "store/settings.h"
#include "sys/text.h"

static void add_variable(json_t *report, struct buf *lines, const char *name, const char *value)
{
    json_object_set_new(report, name, json_text(value));
    buf_printf(lines, "export %s=", name);
    text_quote(lines, value);
    buf_puts(lines, "\n");
}

static int run_env(const struct invocation *call)
{
    AUTO_BUF struct buf preload = {0}, lines = {0};
    TRY(installed_preload_value(&preload, call->why));
    invocation_export_settings(call);
    json_t *report = json_object();
    add_variable(report, &lines, "LD_PRELOAD", preload.data);
    for (const struct setting *setting = SETTINGS; setting->variable; setting++)
        if (flag_value(call, setting->flag) && getenv(setting->variable))
            add_variable(report, &lines, setting->variable, getenv(setting->variable));
    if (call->json)
        return print_json(report, call->why);
    json_decref(report);
    fputs(buf_text(&lines), stdout);
    return lines.error ? EXIT_FAILED : EXIT_FINE;
}

const struct command COMMAND_ENV = {
    .name = "env",
    .summary = "print the LD_PRELOAD line for a shell or a job script",
    .details = "Prints the line that protects all that a shell starts from then on, keeping any "
               "other\npreloads: eval \"$(ckptsafe env)\"\n\n"
               "Each setting that is given adds a line for its CKPTSAFE_ variable. With a spool, "
               "end the\njob script with `ckptsafe drain`, since nothing else waits for the drain.",
    .reports = true,
    .takes_settings = true,
    .run = run_env,
};
