#include "report/diagnosis.h"

#include "report/spool_advice.h"
#include "store/log/writer_id.h"
#include "store/object_stores.h"
#include "store/place.h"
#include "store/settings.h"
#include "store/shim_obstacle.h"
#include "store/store.h"
#include "sys/disk.h"
#include "sys/nfs.h"
#include "sys/path.h"

#include <stdio.h>

struct abilities {
    bool rename, sync, link, reflink, symlink, exclusive;
};

enum standing { HOLDS, WEAKER, FAILS };

static int make_file(int folder, const char *name, const char *text)
{
    AUTO_CLOSE int fd = file_open_at(folder, name, O_RDWR | O_CREAT | O_EXCL, 0600);
    TRY(fd);
    TRY(file_write_all(fd, text, strlen(text)));
    return TAKE(fd, -1);
}

static bool holds_text(int folder, const char *name, const char *text)
{
    AUTO_BUF struct buf found = {0};
    return file_load_at(folder, name, KIB, &found) == 0 && str_equal(buf_text(&found), text);
}

static int try_abilities(int folder, struct abilities *can)
{
    {
        AUTO_CLOSE int fresh = make_file(folder, "new", "new"),
                       old = make_file(folder, "old", "old");
        AUTO_CLOSE int clone = make_file(folder, "clone", "");
        TRY(MIN(fresh, MIN(old, clone)));
        can->sync = fsync(fresh) == 0 && fsync(folder) == 0;
        can->reflink = file_reflink(fresh, clone) == 0 && holds_text(folder, "clone", "new");
    }
    AUTO_CLOSE int again = make_file(folder, "new", "");
    can->exclusive = again == -EEXIST;
    can->link = linkat(folder, "new", folder, "link", 0) == 0 && holds_text(folder, "link", "new");
    can->symlink = symlinkat("new", folder, "symlink") == 0;
    can->rename = renameat(folder, "new", folder, "old") == 0 && holds_text(folder, "old", "new");
    return 0;
}

static void add_check(json_t *checks, const char *name, enum standing holding, const char *detail)
{
    static const char *const WORDS[] = {"yes", "weaker", "no"};
    json_array_append_new(checks, json_pack("{ss ss so}", "name", name, "holds", WORDS[holding],
                                            "detail", json_text(detail)));
}

static void judge_filesystem(json_t *checks, int dir, const struct abilities *can)
{
    bool memory = str_equal(disk_kind(dir), "tmpfs"), local = disk_is_local(dir);
    add_check(checks, "atomic", can->rename ? HOLDS : WEAKER,
              can->rename ? "a save replaces its file by one rename"
                          : "there is no rename: a torn save is whole again only after recovery");
    add_check(checks, "durable",
              memory                            ? FAILS
              : can->sync && !settings()->spool ? HOLDS
                                                : WEAKER,
              memory                   ? "tmpfs is memory: nothing here survives a power cut"
              : !can->sync             ? "files or folders cannot be fsynced"
              : settings()->spool      ? "once it has drained from the spool"
              : settings()->background ? "a moment after close(), as CKPTSAFE_SYNC=background asks"
              : local                  ? "when close() returns"
                      : "when close() returns, as far as the server honours fsync");
    add_check(checks, "history", can->reflink || can->link ? HOLDS : WEAKER,
              can->reflink ? "by reflink: free, and at once independent of the live file"
              : can->link  ? "by hard link: free, and independent of the live file once packed"
                           : "there are no links: each save is copied, which takes time and room");
    add_check(checks, "rollback", can->rename && can->symlink ? HOLDS : WEAKER,
              !can->rename ? "there is no rename: files are rewritten in place"
              : can->symlink
                  ? "all or nothing"
                  : "there are no symlinks, so a version that has one cannot come back here");
    add_check(checks, "many hosts", can->exclusive ? HOLDS : WEAKER,
              !can->exclusive ? "O_EXCL does not exclude: save to this directory from one host only"
              : local         ? "a local filesystem: one host"
                              : "O_EXCL works, which commits need");
}

static void judge_nfs_mount(json_t *checks, int dir)
{
    struct nfs_mount mount;
    if (!nfs_mount_of(dir, &mount))
        return;
    add_check(checks, "other clients",
              !mount.close_to_open ? FAILS
              : mount.caches_names ? WEAKER
                                   : HOLDS,
              !mount.close_to_open ? "with nocto, hosts read old bytes: mount without it"
              : mount.caches_names
                  ? "protected programs get the newest save, but unprotected ones may get the one "
                    "before for up to a minute: protect them, or mount with lookupcache=none"
                  : "every program gets the newest save");
    add_check(checks, "open files", mount.keeps_open_files ? HOLDS : WEAKER,
              mount.keeps_open_files
                  ? "a file that is replaced stays readable on every host that has it open"
                  : "an unprotected or very slow reader gets 'Stale file handle' if another host "
                    "replaces its file: mount with vers=4.1 or later");
}

static void judge_spool(json_t *checks, const char *path, int dir)
{
    static const enum standing STANDINGS[] = {
        [SPOOL_FIT] = HOLDS, [SPOOL_POOR] = WEAKER, [SPOOL_UNFIT] = FAILS};
    AUTO_BUF struct buf detail = {0};
    enum spool_fitness fitness = spool_fitness_for(path, dir, &detail);
    add_check(checks, "spool", STANDINGS[fitness], buf_text(&detail));
}

static int try_in_scratch_folder(int dir, struct abilities *can)
{
    AUTO_FREE char *scratch = str_format(STAGED_PREFIX "%s.0", writer_id_new().text);
    if (!scratch)
        return -ENOMEM;
    TRY(sys_result(mkdirat(dir, scratch, 0700)));
    AUTO_CLOSE int folder = dir_open_at(dir, scratch);
    int result = folder < 0 ? folder : try_abilities(folder, can);
    tree_remove_at(dir, scratch);
    return result;
}

void diagnosis_check_directory(json_t *checks, const char *path, int dir)
{
    struct abilities can = {0};
    if (object_store_holds(path)) {
        add_check(checks, "writable", FAILS,
                  "it can only upload whole files: saves go unprotected");
        return;
    }
    int result = try_in_scratch_folder(dir, &can);
    if (result < 0) {
        add_check(checks, "writable", FAILS, strerror(-result));
        return;
    }
    judge_filesystem(checks, dir, &can);
    judge_nfs_mount(checks, dir);
    if (settings()->spool)
        judge_spool(checks, path, dir);

    AUTO_PLACE struct place place = {0};
    AUTO_FREE char *sample = path_join(path, "model.pt");
    if (sample && place_find(AT_FDCWD, sample, 0, &place) == 0 && !place.allowed)
        add_check(
            checks, "directory", FAILS,
            "it is a system or hidden folder, or a setting leaves it out: name it in CKPTSAFE_DIR");
    AUTO_STORE struct store store = STORE_CLOSED;
    result = store_open(path, false, &store);
    if (result == 0)
        result = sys_result(faccessat(store.root, ".", W_OK, 0));
    if (result < 0 && result != -ENOENT)
        add_check(checks, "store", FAILS, store_strerror(result));
}

void diagnosis_check_programs(json_t *checks, const char *shim, const char *mount,
                              const char *command)
{
    bool device = access("/dev/fuse", R_OK | W_OK) == 0, found;
    add_check(checks, "shim", shim ? HOLDS : FAILS,
              shim ? shim : "libckptsafe.so is not beside this command");
    add_check(checks, "mount", mount && device ? HOLDS : WEAKER,
              !mount   ? "ckptsafe-mount is not installed; every other command works"
              : device ? "FUSE is available"
                       : "/dev/fuse cannot be opened; every other command works");
    if (!command)
        return;
    const char *obstacle = shim_obstacle(command, &found);
    add_check(checks, "command", found && !obstacle ? HOLDS : FAILS,
              !found     ? "there is no such program"
              : obstacle ? obstacle
                         : "the shim can reach it");
}
