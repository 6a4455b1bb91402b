/* ckptsafe env: the LD_PRELOAD line for a shell. */
#include "cli/installed_files.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "report/json_values.h"
#include "sys/text.h"

static int run_env(const struct invocation *call)
{
    AUTO_BUF struct buf value = {0}, line = {0};
    TRY(installed_preload_value(&value, call->why));
    if (call->json)
        return print_json(json_pack("{so}", "LD_PRELOAD", json_text(value.data)), call->why);
    buf_puts(&line, "export LD_PRELOAD=");
    text_quote(&line, value.data);
    puts(buf_text(&line));
    return line.error ? EXIT_FAILED : EXIT_FINE;
}

const struct command COMMAND_ENV = {
    .name = "env",
    .summary = "print the LD_PRELOAD line for a shell or a job script",
    .details = "Prints the line that protects all that a shell starts from then on, keeping any "
               "other\npreloads: eval \"$(ckptsafe env)\"",
    .reports = true,
    .run = run_env,
};
