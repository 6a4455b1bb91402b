/* ckptsafe-mount DIR MOUNTPOINT [-f] [-o OPTIONS]. `ckptsafe mount` runs it, and so does mount(8)
 * for an fstab line. It returns when the mount is ready. */
#include "fusefs/background_fold.h"
#include "fusefs/direct_io.h"
#include "fusefs/mounted_history.h"
#include "fusefs/operations.h"
#include "store/settings.h"
#include "sys/text.h"

#include <getopt.h>
#include <stdio.h>

__attribute__((visibility("default"))) const char ckptsafe_unprotected;

static const char USAGE[] =
    "usage: ckptsafe-mount DIR MOUNTPOINT [-f] [-o OPTION,...]\n\n"
    "Shows the history of the checkpoint directory DIR as folders.\n\n"
    "  -f, --foreground  stay in the foreground\n"
    "  -o OPTION,...     FUSE's mount options, such as allow_other; ro refuses rollbacks\n";

struct request {
    const char *dir, *mountpoint;
    bool foreground, shared;
    char *options;
};

PRINTF_LIKE(2, 3) static int print_refusal(const char *advice, const char *format, ...)
{
    AUTO_BUF struct buf message = {0}, line = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    text_escape(&line, buf_text(&message));
    fprintf(stderr, "ckptsafe: %s\nhint: %s\n", buf_text(&line), advice);
    return 1;
}

static int add_options(struct request *request, char *list)
{
    for (char *option; (option = strsep(&list, ","));) {
        /* mount(8) passes on some that are meant for itself. */
        if (!*option || str_equal(option, "nofail") || str_equal(option, "_netdev") ||
            str_starts(option, "x-"))
            continue;
        request->shared |= str_equal(option, "allow_other") || str_equal(option, "allow_root");
        TRY(fuse_opt_add_opt(&request->options, option));
    }
    return 0;
}

/* An exit status, or -1 to go on. */
static int parse_arguments(int argc, char **argv, struct request *request)
{
    static const struct option FLAGS[] = {{"foreground", no_argument, NULL, 'f'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'V'},
                                          {0}};
    int flag;
    while ((flag = getopt_long(argc, argv, "fho:", FLAGS, NULL)) != -1 && flag != '?') {
        if (flag == 'h' || flag == 'V')
            return fputs(flag == 'h' ? USAGE : "ckptsafe-mount " CKPTSAFE_VERSION "\n", stdout) < 0;
        request->foreground |= flag == 'f';
        if (flag == 'o' && add_options(request, optarg) < 0)
            return 1;
    }
    if (flag == '?' || argc - optind != 2) {
        fputs(USAGE, stderr);
        return 2;
    }
    request->dir = argv[optind];
    request->mountpoint = argv[optind + 1];
    return -1;
}

static int check_mountpoint(const char *given, char **resolved)
{
    AUTO_STRINGS strings names = {0};
    *resolved = realpath(given, NULL);
    int result = *resolved ? dir_list_at(AT_FDCWD, *resolved, &names) : last_error();
    if (result == -ENOTCONN)
        return print_refusal("`ckptsafe unmount` clears it",
                             "'%s' is a mount whose program has died", given);
    if (result < 0)
        return print_refusal("the mountpoint must be an empty folder; mkdir makes one",
                             "cannot mount on '%s': %s", given, strerror(-result));
    if (names.count)
        return print_refusal(
            "choose an empty folder, or `ckptsafe unmount` it if a history is there",
            "the mountpoint '%s' is in use: it is not empty", given);
    if (geteuid() != 0 && access(*resolved, W_OK) < 0)
        return print_refusal("choose an empty folder of your own", "cannot mount on '%s': %s",
                             given, strerror(errno));
    return 0;
}

static int check_device(void)
{
    AUTO_CLOSE int device = file_open_at(AT_FDCWD, "/dev/fuse", O_RDWR, 0);
    if (device >= 0)
        return 0;
    return print_refusal(
        "in a container, pass --device /dev/fuse; `ckptsafe restore` copies a version out "
        "without FUSE",
        "cannot open /dev/fuse: %s", strerror(-device));
}

static int serve_requests(struct fuse_session *session, const struct request *request,
                          const char *point)
{
    if (fuse_session_mount(session, point) != 0)
        return print_refusal("an ordinary user needs fusermount3, from the package fuse3; "
                             "`ckptsafe restore` copies a version out without FUSE",
                             "cannot mount on '%s'", request->mountpoint);
    direct_io_negotiate(session);
    int result = fuse_daemonize(request->foreground);
    if (result == 0)
        result = background_fold_start(mounted_history_dir());
    if (result == 0 && (result = fuse_set_signal_handlers(session)) == 0) {
        result = fuse_session_loop_mt(session, false);
        fuse_remove_signal_handlers(session);
    }
    fuse_session_unmount(session);
    background_fold_stop();
    return result < 0;
}

static int mount_history(struct request *request)
{
    /* Static, since the mounted history keeps it to the end. */
    static char *dir;
    AUTO_FREE char *point = NULL;
    int result = (dir = realpath(request->dir, NULL)) ? mounted_history_start(dir, request->shared)
                                                      : last_error();
    if (result < 0)
        return print_refusal("name the folder that has .ckptsafe in it",
                             "cannot open the history of '%s': %s", request->dir,
                             store_strerror(result));
    if (check_mountpoint(request->mountpoint, &point) || check_device())
        return 1;

    AUTO_FREE char *name = str_format("fsname=%s", dir);
    if (!name || fuse_opt_add_opt_escaped(&request->options, name) < 0 ||
        fuse_opt_add_opt(&request->options, "subtype=ckptsafe-mount") < 0 ||
        (request->shared && fuse_opt_add_opt(&request->options, "default_permissions") < 0))
        return 1;
    struct fuse_args args =
        FUSE_ARGS_INIT(3, ((char *[]){"ckptsafe-mount", "-o", request->options, NULL}));
    struct fuse_session *session = fuse_session_new(&args, &OPERATIONS, sizeof OPERATIONS, NULL);
    fuse_opt_free_args(&args);
    if (!session)
        return print_refusal("mount.fuse3(8) lists them", "FUSE refuses these options") + 1;
    mounted_history_fold();
    result = serve_requests(session, request, point);
    fuse_session_destroy(session);
    return result;
}

int main(int argc, char **argv)
{
    struct request request = {0};
    settings_load();
    int status = parse_arguments(argc, argv, &request);
    if (status < 0)
        status = mount_history(&request);
    free(request.options);
    return status;
}
