/* ckptsafe doctor: which promises hold here. */
#include "cli/installed_files.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "report/diagnosis.h"
#include "report/spool_advice.h"
#include "store/settings.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/room.h"
#include "sys/text.h"

static void print_advice(const struct spool_advice *advice)
{
    AUTO_BUF struct buf text = {0};
    if (!advice->place)
        return;
    spool_advice_put(&text, advice);
    say("%-10s  %-6s  %s", "spool", "try", buf_text(&text));
}

static int run_doctor(const struct invocation *call)
{
    AUTO_FREE char *path = realpath(call->dir, NULL);
    AUTO_CLOSE int dir = path ? dir_open_at(AT_FDCWD, path) : last_error();
    if (dir < 0)
        return problem_with(call->why, dir, "cannot use '%s'", call->dir);
    settings_complain();
    AUTO_FREE char *shim = installed_path(SHIM_NAME), *mount = installed_path(MOUNT_NAME);
    json_t *checks = json_array(), *check;
    diagnosis_check_directory(checks, path, dir);
    diagnosis_check_programs(checks, shim, mount, call->arguments[0]);
    if (!call->json)
        say("%s: %s, %s free", path, disk_kind(dir),
            room_free(dir) == ROOM_UNLIMITED ? "unknown room" : text_size(room_free(dir)).text);
    bool fine = true;
    size_t index;
    json_array_foreach (checks, index, check) {
        const char *name, *holds, *detail;
        json_unpack(check, "{ss ss ss}", "name", &name, "holds", &holds, "detail", &detail);
        fine &= !str_equal(holds, "no");
        if (!call->json)
            say("%-10s  %-6s  %s", name, holds, detail);
    }
    CLEANUP(spool_advice_free) struct spool_advice advice = spool_advice_find(path, dir);
    if (call->json) {
        TRY(print_json(json_pack("{so ss sb so so}", "directory", json_text(path), "filesystem",
                                 disk_kind(dir), "ok", fine, "checks", checks, "spool_advice",
                                 spool_advice_json(&advice)),
                       call->why));
    } else {
        print_advice(&advice);
        json_decref(checks);
    }
    return fine ? EXIT_FINE : EXIT_FAILED;
}

const struct command COMMAND_DOCTOR = {
    .name = "doctor",
    .arguments = "[-- COMMAND...]",
    .summary = "say which promises hold on this filesystem, and for this command",
    .details = "Tries renames, links and syncs in the directory and says which promises hold "
               "there. With\nCOMMAND, also whether the shim can reach it; it is not run. Exits "
               "with 1 if one fails.\n\n"
               "It suggests a spool if the directory is slow and a local disk is much faster, and "
               "checks\nthe one that CKPTSAFE_SPOOL names.",
    .most = ANY_NUMBER,
    .reports = true,
    .run = run_doctor,
};
