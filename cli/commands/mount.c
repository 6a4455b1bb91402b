#include "cli/invocation.h"

static int run(const struct invocation *call)
{
    AUTO_FREE char *dir = NULL;
    int status = find_directory(call->arguments[0], &dir);
    if (status != EXIT_FINE)
        return status;
    AUTO_FREE char *program = find_companion("ckptsafe-mount");
    const char *options = flag_value(call, "options");
    const char *argv[8] = {program ? program : "ckptsafe-mount", "-o", options ? options : ""};
    size_t count = 3;
    if (flag_value(call, "foreground"))
        argv[count++] = "-f";
    argv[count++] = "--";
    argv[count++] = dir;
    argv[count] = call->arguments[1];
    execvp(argv[0], (char *const *)argv);
    fail_with(last_error(), "cannot run ckptsafe-mount");
    return hint("it is built where libfuse3-dev is installed; "
                "`ckptsafe restore` copies a version out without it");
}

static const struct flag FLAGS[] = {
    {"foreground", NULL, "stay in the foreground until it is unmounted", 'f'},
    {"options", "LIST", "FUSE's mount options, such as allow_other or ro", 'o'},
    {0},
};

const struct command COMMAND_MOUNT = {
    .name = "mount",
    .arguments = "DIR MOUNTPOINT",
    .summary = "show history as folders",
    .details = "Returns when the mount is ready. It stays current while training runs.\n\n"
               "  versions/v12/      the directory at that version\n"
               "  epochs/10  steps/500  tags/NAME  latest  last-finite\n"
               "                     symlinks into versions/\n"
               "  files/model.pt/    one file through time\n"
               "  log                the table of versions\n"
               "  rollback           write a REF to roll back; read it for the outcome",
    .least = 2,
    .most = 2,
    .flags = FLAGS,
    .run = run,
};
