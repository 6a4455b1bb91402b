/* ckptsafe torn: what the shim runs when a program is about to read a file that is cut short. */
#include "cli/invocation.h"
#include "fold/evidence/experiment_index.h"
#include "fold/history_access.h"
#include "sys/notice.h"
#include "upkeep/live_damage.h"

/* A file with no past under its own name, as model_4.pt, hides the whole ones before it. */
static const struct entry *newest_of_role(struct history *history, const char *path)
{
    CLEANUP(role_free) struct role role = {0};
    const struct entry *newest = NULL;
    if (role_of(path, &role) < 0)
        return NULL;
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        if (entry && entry_is_checkpoint(entry) && !str_equal((*track)->path, path) &&
            str_equal(track_role(history, *track)->name, role.name) &&
            (!newest || entry->version > newest->version))
            newest = entry;
    }
    return newest;
}

/* The program that waits for it goes on to read either way, so it has no errors to print. */
static int run_torn(const struct invocation *call)
{
    const char *path = call->arguments[0];
    AUTO_FREE char *dir = realpath(call->dir, NULL);
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FOLD struct fold fold = {.patient = true};
    if (!dir || history_open(dir, false, &history) < 0 || history_fold(history, &fold) < 0 ||
        fold.open_events || experiments_update(history) < 0)
        return EXIT_FINE;
    AUTO_BUF struct buf command = {0};
    struct live_damage damage;
    const struct entry *earlier;
    if (live_damage_of_cut_file(history, path, &damage)) {
        live_damage_put_rollback(&command, history, &damage);
        notice(NOTICE_LOSS,
               "'%s/%s' is cut short. If no unprotected program is still writing it, this puts "
               "back the last whole one: %s",
               dir, path, buf_text(&command));
    } else if ((earlier = newest_of_role(history, path))) {
        notice(NOTICE_LOSS,
               "'%s/%s' is cut short. If no unprotected program is still writing it, move it away: "
               "the last whole one is '%s'",
               dir, path, earlier->track->path);
    }
    return EXIT_FINE;
}

const struct command COMMAND_TORN = {
    .name = "torn",
    .arguments = "PATH",
    .details = "Says how to get back a file that is cut short. The shim runs it.",
    .least = 1,
    .most = 1,
    .run = run_torn,
};
