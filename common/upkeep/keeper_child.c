#include "upkeep/keeper_child.h"

#include "store/config.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/command.h"
#include "sys/spawn.h"
#include "upkeep/drain_first.h"
#include "upkeep/space/expiry.h"
#include "upkeep/spent_copies.h"
#include "upkeep/throttle.h"
#include "upkeep/upkeep.h"

#include <malloc.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sysexits.h>

#define PAUSE_BEFORE_RETRY (500 * MILLISECOND)

/* The child answers each turn with what would be its exit status. */
enum { SAY_TURN = 't', SAY_HURRY = 'h' };

static bool tell(int socket, char word)
{
    return send(socket, &word, 1, MSG_NOSIGNAL) == 1;
}

static void start_process(struct keeper_child *child, const struct store *store)
{
    /* By its real path where that still exists, so that `ps` and `top` show its name. */
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    const char *argv[] = {
        self ? self : "/proc/self/exe", "-C", store->dir_path, "keeper", "--upkeep", NULL};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    AUTO_CLOSE int theirs = ends[0], ours = ends[1];
    pid_t pid;
    if (command_start(argv, (int[]){theirs, -1, -1}, &pid) == 0)
        *child = (struct keeper_child){pid, .socket = TAKE(ours, -1)};
}

void keeper_child_give_turn(struct keeper_child *child, const struct store *store)
{
    if (child->pid && !tell(child->socket, SAY_TURN))
        keeper_child_dismiss(child, true);
    if (!child->pid)
        start_process(child, store);
    child->busy = child->pid;
    child->hurried = false;
}

void keeper_child_hurry(struct keeper_child *child)
{
    if (!TAKE(child->hurried, true))
        tell(child->socket, SAY_HURRY);
}

bool keeper_child_gave_way(struct keeper_child *child)
{
    char status = 0;
    if (!child->busy || (recv(child->socket, &status, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN))
        return false;
    child->busy = false;
    return status == EX_TEMPFAIL;
}

void keeper_child_dismiss(struct keeper_child *child, bool by_force)
{
    if (!child->pid)
        return;
    if (by_force)
        kill(child->pid, SIGKILL);
    close(child->socket);
    TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    *child = (struct keeper_child){0};
}

static int open_and_pack(const struct store *store, struct history **history, struct upkeep *upkeep)
{
    int result = *history ? 0 : history_open(store->dir_path, false, history);
    if (result == 0)
        result = upkeep_pack(*history, upkeep);
    if (result < 0 || (*history)->stale)
        history_cleanup(history);
    else
        spent_copies_remove(*history, true);
    return result;
}

static int take_turn(const struct store *store, struct history **history)
{
    struct throttle throttle;
    struct drain_first drain_first;
    AUTO_CONFIG struct config config = config_load(store);
    char *remote = settings()->remote ? settings()->remote : config.parsed.remote;
    /* A version that waits to be packed is not off-site yet. */
    const struct pace *pace = remote ? NULL : throttle_start(&throttle, STDIN_FILENO);
    AUTO_UPKEEP struct upkeep upkeep = {.pace = drain_first_start(&drain_first, pace),
                                        .yielding = true,
                                        .repeated = *history != NULL};
    /* The store is away for a moment while a program swaps its directory for a new one. */
    int result = open_and_pack(store, history, &upkeep);
    if (result == -ENOENT && store_in_place(store))
        result = open_and_pack(store, history, &upkeep);
    if (result == -EAGAIN) {
        clock_sleep(PAUSE_BEFORE_RETRY);
        return EX_TEMPFAIL;
    }
    if (result < 0 && store_in_place(store))
        notice(NOTICE_WARNING, "the keeper of '%s' cannot pack: %s", store->dir_path,
               store_strerror(result));
    expiry_sweep(store->dir_path);
    if (config.foreign_remote && !remote)
        notice(NOTICE_WARNING,
               "the history of '%s' is not pushed: its remote was set for another copy or by "
               "another user; see `ckptsafe config`",
               store->dir_path);
    char *push[] = {"/proc/self/exe", "-C", store->dir_path, "push",
                    "--automatic",    "--", remote,          NULL};
    if (remote && spawn_and_wait(push) != 0)
        notice(NOTICE_WARNING,
               "the history of '%s' is not off-site: `ckptsafe push` failed; run it to see why",
               store->dir_path);
    return 0;
}

static bool wait_for_turn(void)
{
    char word = 0;
    while (word != SAY_TURN)
        if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &word, 1)) != 1)
            return false;
    return true;
}

int keeper_child_work(const struct store *store)
{
    AUTO_HISTORY struct history *history = NULL;
    int status;
    throttle_lower_priority();
    do {
        status = take_turn(store, &history);
        malloc_trim(0);
    } while (tell(STDIN_FILENO, (char)status) && wait_for_turn());
    if (history)
        spent_copies_remove(history, false);
    return status;
}
