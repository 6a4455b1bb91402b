/* ckptsafe mount: finds the directory, and hands over to ckptsafe-mount. */
#include "cli/history_lookup.h"
#include "cli/installed_files.h"
#include "cli/invocation.h"

static int run_mount(const struct invocation *call)
{
    AUTO_FREE char *dir = NULL;
    TRY(lookup_directory(call->arguments[0], &dir, call->why));
    AUTO_FREE char *program = installed_path(MOUNT_NAME);
    const char *options = flag_value(call, "options");
    const char *argv[8] = {program ? program : MOUNT_NAME, "-o", options ? options : ""};
    size_t count = 3;
    if (flag_value(call, "foreground"))
        argv[count++] = "-f";
    argv[count++] = "--";
    argv[count++] = dir;
    argv[count] = call->arguments[1];
    execvp(argv[0], (char *const *)argv);
    problem_with(call->why, last_error(), "cannot run ckptsafe-mount");
    return problem_hint(call->why, "it is built where libfuse3-dev is installed; "
                                   "`ckptsafe restore` copies a version out without it");
}

const struct command COMMAND_MOUNT = {
    .name = "mount",
    .arguments = "DIR MOUNTPOINT",
    .summary = "show history as folders",
    .details = "Returns when the mount is ready. It stays current while training runs.\n\n"
               "  versions/v12/      the directory at that version\n"
               "  epochs/10  steps/500  tags/NAME  latest  last-finite  last-good  best\n"
               "                     symlinks into versions/\n"
               "  files/model.pt/    one file through time\n"
               "  log                the table of versions\n"
               "  report.html        the run on one page, made when it is opened\n"
               "  rollback           write a REF to roll back; read it for the outcome",
    .least = 2,
    .most = 2,
    .flags =
        (const struct flag[]){
            {"foreground", NULL, "stay in the foreground until it is unmounted", 'f'},
            {"options", "LIST", "FUSE's mount options, such as allow_other or ro", 'o'},
            {0}},
    .run = run_mount,
};
