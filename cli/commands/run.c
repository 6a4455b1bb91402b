/* ckptsafe run: a program with its checkpoints protected. */
#include "cli/installed_files.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "cli/protected_program.h"
#include "report/run_summary.h"
#include "store/settings.h"
#include "sys/clock.h"

#include <fcntl.h>
#include <limits.h>

/* A flag that takes a list may be given several times. */
static void export_settings(const struct invocation *call)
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

static int run_run(const struct invocation *call)
{
    AUTO_BUF struct buf preload = {0};
    TRY(installed_preload_value(&preload, call->why));
    export_settings(call);
    char report[PATH_MAX];
    const char *temp = getenv("TMPDIR");
    snprintf(report, sizeof report, "%s/.ckptsafe-run-XXXXXX",
             temp && *temp == '/' ? temp : "/tmp");
    int fd = mkostemp(report, O_CLOEXEC);
    if (fd < 0)
        *report = '\0';
    else
        setenv(REPORT_VARIABLE, report, 1);
    cleanup_close(&fd);

    struct ended_run run = {call->arguments[0], report, .started = clock_wall()};
    pid_t pid;
    int status = protected_program_run(call->arguments, preload.data, &pid);
    if (status < 0) {
        unlink(report);
        problem_with(call->why, status, "cannot run '%s'", run.command);
        return status == -ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
    }
    run.failed_root = status ? pid : 0;
    run_summary_give(&run, print_problem);
    return protected_program_exit_status(status);
}

const struct command COMMAND_RUN = {
    .name = "run",
    .arguments = "-- COMMAND [ARGUMENT...]",
    .summary = "run a program with its checkpoints protected",
    .details = "Runs COMMAND with libckptsafe.so preloaded, and passes on its signals and exit "
               "status.\nWhen it ends, recovers a checkpoint that it left half-saved, and sums up. "
               "Each option\nsets the CKPTSAFE_ variable of its name.",
    .least = 1,
    .most = ANY_NUMBER,
    .takes_settings = true,
    .run = run_run,
};
