#include "cli/invocation.h"
#include "report/shim_obstacle.h"
#include "sys/text.h"

static int run_env(const struct invocation *call)
{
    AUTO_FREE char *value = preload_value();
    if (!value)
        return EXIT_FAILED;
    if (call->json)
        return json_print(json_pack("{so}", "LD_PRELOAD", json_text(value)));
    AUTO_BUF struct buf line = {0};
    buf_puts(&line, "export LD_PRELOAD=");
    text_quote(&line, value);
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
