/* Tries what the promises rest on, in a scratch folder, and judges each by its result. */
#include "cli/invocation.h"
#include "report/shim_obstacle.h"
#include "store/log/writer_id.h"
#include "store/place.h"
#include "store/settings.h"
#include "sys/disk.h"
#include "sys/path.h"
#include "sys/text.h"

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

static int probe(int folder, struct abilities *can)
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

static void judge(json_t *checks, const char *name, enum standing holding, const char *detail)
{
    static const char *const WORDS[] = {"yes", "weaker", "no"};
    json_array_append_new(checks, json_pack("{ss ss so}", "name", name, "holds", WORDS[holding],
                                            "detail", json_text(detail)));
}

static void judge_filesystem(json_t *checks, int dir, const struct abilities *can)
{
    bool memory = str_equal(disk_kind(dir), "tmpfs"), local = disk_is_local(dir);
    judge(checks, "atomic", can->rename ? HOLDS : WEAKER,
          can->rename ? "a save replaces its file by one rename"
                      : "there is no rename: a torn save is whole again only after recovery");
    judge(checks, "durable",
          memory      ? FAILS
          : can->sync ? HOLDS
                      : WEAKER,
          memory                   ? "tmpfs is memory: nothing here survives a power cut"
          : !can->sync             ? "files or folders cannot be fsynced"
          : settings()->background ? "a moment after close(), as CKPTSAFE_SYNC=background asks"
          : local                  ? "when close() returns"
                                   : "when close() returns, as far as the server honours fsync");
    judge(checks, "history", can->reflink || can->link ? HOLDS : WEAKER,
          can->reflink ? "by reflink: free, and at once independent of the live file"
          : can->link  ? "by hard link: free, and independent of the live file once packed"
                       : "there are no links: each save is copied, which takes time and room");
    judge(checks, "rollback", can->rename && can->symlink ? HOLDS : WEAKER,
          !can->rename ? "there is no rename: files are rewritten in place"
          : can->symlink
              ? "all or nothing"
              : "there are no symlinks, so a version that has one cannot come back here");
    judge(checks, "many hosts", can->exclusive ? HOLDS : WEAKER,
          !can->exclusive ? "O_EXCL does not exclude: save to this directory from one host only"
          : local         ? "a local filesystem: one host"
                          : "O_EXCL works, which commits need");
}

static int check_directory(json_t *checks, const char *path, int dir)
{
    AUTO_FREE char *scratch = str_format(STAGED_PREFIX "%s.0", writer_id_new().text);
    struct abilities can = {0};
    TRY(scratch ? sys_result(mkdirat(dir, scratch, 0700)) : -ENOMEM);
    AUTO_CLOSE int folder = dir_open_at(dir, scratch);
    int result = folder < 0 ? folder : probe(folder, &can);
    tree_remove_at(dir, scratch);
    TRY(result);
    judge_filesystem(checks, dir, &can);

    AUTO_PLACE struct place place = {0};
    AUTO_FREE char *sample = path_join(path, "model.pt");
    if (sample && place_find(AT_FDCWD, sample, 0, &place) == 0 && !place.allowed)
        judge(
            checks, "directory", FAILS,
            "it is a system or hidden folder, or a setting leaves it out: name it in CKPTSAFE_DIR");
    AUTO_STORE struct store store = STORE_CLOSED;
    result = store_open(path, false, &store);
    if (result == 0)
        result = sys_result(faccessat(store.root, ".", W_OK, 0));
    if (result < 0 && result != -ENOENT)
        judge(checks, "store", FAILS, store_strerror(result));
    return 0;
}

static void check_programs(json_t *checks, const char *command)
{
    AUTO_FREE char *shim = find_companion("libckptsafe.so"),
                   *mount = find_companion("ckptsafe-mount");
    bool device = access("/dev/fuse", R_OK | W_OK) == 0, found;
    judge(checks, "shim", shim ? HOLDS : FAILS,
          shim ? shim : "libckptsafe.so is not beside this command");
    judge(checks, "mount", mount && device ? HOLDS : WEAKER,
          !mount   ? "ckptsafe-mount is not installed; every other command works"
          : device ? "FUSE is available"
                   : "/dev/fuse cannot be opened; every other command works");
    const char *obstacle = command ? preload_obstacle(command, &found) : NULL;
    if (command)
        judge(checks, "command", found && !obstacle ? HOLDS : FAILS,
              !found     ? "there is no such program"
              : obstacle ? obstacle
                         : "the shim can reach it");
}

static int run_doctor(const struct invocation *call)
{
    AUTO_FREE char *path = realpath(call->dir, NULL);
    AUTO_CLOSE int dir = path ? dir_open_at(AT_FDCWD, path) : last_error();
    if (dir < 0)
        return fail_with(dir, "cannot use '%s'", call->dir);
    settings_complain();
    json_t *checks = json_array(), *check;
    int result = check_directory(checks, path, dir);
    if (result < 0)
        judge(checks, "writable", FAILS, strerror(-result));
    check_programs(checks, call->arguments[0]);
    if (!call->json)
        say("%s: %s, %s free", path, disk_kind(dir),
            disk_free(dir) == UINT64_MAX ? "unknown room" : text_size(disk_free(dir)).text);
    bool fine = true;
    size_t index;
    json_array_foreach (checks, index, check) {
        const char *name, *holds, *detail;
        json_unpack(check, "{ss ss ss}", "name", &name, "holds", &holds, "detail", &detail);
        fine &= !str_equal(holds, "no");
        if (!call->json)
            say("%-10s  %-6s  %s", name, holds, detail);
    }
    if (call->json)
        return json_print(json_pack("{so ss sb so}", "directory", json_text(path), "filesystem",
                                    disk_kind(dir), "ok", fine, "checks", checks)) ||
               !fine;
    json_decref(checks);
    return fine ? EXIT_FINE : EXIT_FAILED;
}

const struct command COMMAND_DOCTOR = {
    .name = "doctor",
    .arguments = "[-- COMMAND...]",
    .summary = "say which promises hold on this filesystem, and for this command",
    .details = "Tries renames, links and syncs in the directory and says which promises hold "
               "there. With\nCOMMAND, also whether the shim can reach it; it is not run. Exits "
               "with 1 if one fails.",
    .most = ANY_NUMBER,
    .reports = true,
    .run = run_doctor,
};
