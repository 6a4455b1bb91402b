/* ckptsafe unmount: ends a mount, even one whose program has died. */
#include "cli/invocation.h"
#include "sys/command.h"
#include "sys/file.h"
#include "sys/path.h"

#include <mntent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>

/* Without looking into it, which fails once its program has died. */
static int resolve_mountpoint(const char *given, char **path)
{
    if ((*path = realpath(given, NULL)))
        return 0;
    AUTO_FREE char *trimmed = path_trimmed(given);
    if (!trimmed)
        return -ENOMEM;
    return path_resolve(AT_FDCWD, trimmed, false, path);
}

/* Whether the topmost mount there is one of ours. */
static bool is_our_mount(const char *path)
{
    static char text[64 * KIB];
    FILE *table = setmntent("/proc/self/mounts", "re");
    bool ours = false;
    for (struct mntent entry; table && getmntent_r(table, &entry, text, sizeof text);)
        if (str_equal(entry.mnt_dir, path))
            ours = str_equal(entry.mnt_type, "fuse.ckptsafe-mount");
    if (table)
        endmntent(table);
    return ours;
}

/* What an ordinary user has to do. `reason` gets its words on a failure. */
static int unmount_by_helper(const char *path, bool lazy, struct buf *reason)
{
    AUTO_CLOSE int output = sys_result(memfd_create("output", MFD_CLOEXEC));
    const char *argv[] = {"fusermount3", lazy ? "-uz" : "-u", "--", path, NULL};
    int status = output < 0 ? output : command_run(argv, (int[]){-1, output, output});
    if (status < 0)
        buf_printf(reason, "cannot run fusermount3: %s", strerror(-status));
    else if (file_load_fd(output, 0, MIB, reason) == 0 && str_ends(buf_text(reason), "\n"))
        buf_truncate(reason, reason->length - 1);
    return status;
}

static int run_unmount(const struct invocation *call)
{
    const char *given = call->arguments[0];
    bool lazy = flag_value(call, "lazy");
    AUTO_FREE char *path = NULL;
    if (resolve_mountpoint(given, &path) < 0 || !is_our_mount(path)) {
        problem_say(call->why, "no history is mounted on '%s'", given);
        return problem_hint(call->why, "`findmnt -t fuse.ckptsafe-mount` lists those that are");
    }
    AUTO_BUF struct buf reason = {0};
    int result = sys_result(umount2(path, UMOUNT_NOFOLLOW | (lazy ? MNT_DETACH : 0)));
    if (result == -EPERM)
        result = unmount_by_helper(path, lazy, &reason);
    else
        buf_puts(&reason, strerror(-result));
    if (result == 0)
        return EXIT_FINE;
    problem_say(call->why, "cannot unmount '%s': %s", given, buf_text(&reason));
    return problem_hint(call->why, "leave its folders and close its files, or use --lazy");
}

const struct command COMMAND_UNMOUNT = {
    .name = "unmount",
    .arguments = "MOUNTPOINT",
    .summary = "end a mount",
    .details = "Also clears a mount whose program has died.",
    .least = 1,
    .most = 1,
    .flags =
        (const struct flag[]){
            {"lazy", NULL, "detach it now, and end it when its last file is closed", 0}, {0}},
    .run = run_unmount,
};
