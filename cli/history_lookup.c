#include "cli/history_lookup.h"

#include "cli/drain_progress.h"
#include "cli/output.h"
#include "fold/evidence/experiment_index.h"
#include "fold/history_access.h"
#include "ledger/refs.h"
#include "ledger/spikes.h"
#include "objects/progress_meter.h"
#include "sets/parts.h"
#include "store/names.h"
#include "store/settings.h"
#include "store/space/removed_dirs.h"
#include "store/word_lists.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "sys/room.h"
#include "upkeep/remeasuring.h"

#define SEARCH_DEPTH 6
#define SEARCH_ENTRIES 200000
#define LISTED_MAX 10

struct search {
    strings found;
    size_t looked_at;
};

static void search_below(struct search *search, const char *folder, int depth)
{
    AUTO_STRINGS strings names = {0};
    dir_list_at(AT_FDCWD, folder, &names);
    VEC_EACH (name, &names) {
        struct stat status;
        AUTO_FREE char *path =
            **name == '.' || str_ends(*name, "-packages") ? NULL : path_join(folder, *name);
        if (!path || search->looked_at++ > SEARCH_ENTRIES || lstat(path, &status) < 0 ||
            !S_ISDIR(status.st_mode))
            continue;
        if (store_exists(path))
            strings_add(&search->found, path);
        if (depth < SEARCH_DEPTH)
            search_below(search, path, depth + 1);
    }
}

static int refuse_missing(const char *given, int error, struct buf *why)
{
    AUTO_FREE char *in_trash = removed_dir_find(given);
    problem_with(why, error, "cannot use '%s'", given);
    if (in_trash)
        return problem_hint(
            why, "its history was kept when it was removed: make the directory again, and it "
                 "comes back");
    return problem_hint(why, "name the directory that the checkpoints go to");
}

char *lookup_directory_above(const char *given, char **scope)
{
    AUTO_FREE char *real = realpath(given, NULL);
    if (!real) /* a rollback may have taken the folder away */
        path_resolve(AT_FDCWD, given, false, &real);
    AUTO_FREE char *above = real ? path_folder(real) : NULL;
    bool found = above && numbered_folder_of(path_base(real), true) && !store_exists(real) &&
                 store_exists(above) && (*scope = strdup(path_base(real)));
    return found ? TAKE(above, NULL) : NULL;
}

int lookup_directory(const char *given, char **dir, struct buf *why)
{
    struct stat status;
    AUTO_FREE char *real = realpath(given, NULL);
    if (!real || stat(real, &status) < 0 || !S_ISDIR(status.st_mode))
        return refuse_missing(given, real ? -ENOTDIR : last_error(), why);
    if (!store_exists(real))
        removed_dir_bring_back(real, true);
    if (store_exists(real)) {
        *dir = TAKE(real, NULL);
        return 0;
    }
    struct search search = {0};
    search_below(&search, real, 1);
    AUTO_STRINGS strings found = search.found;
    if (found.count == 1) {
        *dir = TAKE(found.items[0], NULL);
        return 0;
    }
    AUTO_FREE char *scope = NULL;
    AUTO_FREE char *above = found.count ? NULL : lookup_directory_above(given, &scope);
    if (above) {
        problem_say(why, "'%s' has no history of its own: it is a part of that of '%s'", given,
                    above);
        return problem_hint(why,
                            "this command works on a whole history: name that directory with -C");
    }
    if (!found.count) {
        problem_say(why, "'%s' has no checkpoint history, and nothing below it has", given);
        return problem_hint(why,
                            "history begins with the first protected save (`ckptsafe run -- python "
                            "train.py`), or with `ckptsafe commit`");
    }
    AUTO_BUF struct buf list = {0};
    for (size_t i = 0; i < MIN(found.count, LISTED_MAX); i++)
        buf_printf(&list, "%s'%s%s%s'", i ? ", " : "", str_equal(given, ".") ? "" : given,
                   str_equal(given, ".") || str_ends(given, "/") ? "" : "/",
                   path_below(real, found.items[i]));
    problem_say(why, "%zu checkpoint directories lie below '%s': %s%s", found.count, given,
                buf_text(&list), found.count > LISTED_MAX ? ", ..." : "");
    return problem_hint(why, "name one of them with -C");
}

static enum awaited_writers awaited = AWAIT_ENDED;
static bool drain_must_work;

void lookup_await_spools(enum awaited_writers which)
{
    awaited = which;
    drain_must_work = true;
}

char *lookup_future_path(const char *given)
{
    char *real = realpath(given, NULL);
    AUTO_FREE char *trimmed = real ? NULL : path_trimmed(given);
    if (trimmed && *trimmed)
        path_resolve(AT_FDCWD, trimmed, false, &real);
    return real;
}

int lookup_drain_into(const char *given, struct buf *why)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_FREE char *dir = settings()->spool ? lookup_future_path(given) : NULL;
    return dir && spool_open(settings()->spool, false, &spool) == 0 && !spool_failure(spool.dir)
               ? drain_wait(&spool, (struct drain_goal){.dir = dir}, why)
               : 0;
}

/* The store may come only with the drain. */
static int find_directory(const char *given, char **dir, struct buf *why)
{
    int result = lookup_directory(given, dir, why);
    if (result == 0 || !settings()->spool || awaited < AWAIT_ENDED)
        return result;
    buf_free(why);
    TRY(lookup_drain_into(given, why));
    return lookup_directory(given, dir, why);
}

int lookup_history(const char *given, struct history **history, struct buf *why)
{
    AUTO_FREE char *dir = NULL;
    AUTO_DRAIN_PROGRESS struct drain_progress progress = {0};
    TRY(find_directory(given, &dir, why));
    TRY(history_access_open(dir, false, history, why));
    int result = store_spools_await(
        *history, awaited, (struct drain_goal){.step = drain_progress_step, .context = &progress},
        why);
    if (result == 0 || drain_must_work)
        return result;
    /* A user whose disk is full needs these commands to mend that. */
    drain_progress_end(&progress);
    print_problem(why);
    buf_free(why);
    return 0;
}

int lookup_or_create_history(const char *given, struct history **history, struct buf *why)
{
    AUTO_FREE char *scope = NULL;
    AUTO_FREE char *above = lookup_directory_above(given, &scope);
    /* A folder that we made would stand in the way of one whose rename waits. */
    if (!above && !file_exists_at(AT_FDCWD, given))
        TRY(lookup_drain_into(given, why));
    if (!above)
        dir_make_all(given);
    AUTO_FREE char *real = realpath(given, NULL);
    struct search search = {0};
    if (real && !store_exists(real))
        search_below(&search, real, 1);
    AUTO_STRINGS strings found = search.found;
    return real && !above && !found.count ? history_access_open(real, true, history, why)
                                          : lookup_history(given, history, why);
}

int lookup_all(const char *given, char **root, struct history_search *search, struct buf *why)
{
    struct stat status;
    if (!(*root = realpath(given, NULL)) || stat(*root, &status) < 0 || !S_ISDIR(status.st_mode))
        return problem_with(why, *root ? -ENOTDIR : last_error(), "cannot use '%s'", given);
    int result = history_search_run(*root, search);
    if (result < 0)
        return problem_with(why, result, "cannot search '%s'", given);
    if (search->unreadable.count)
        notice(NOTICE_WARNING, "cannot look into %zu folder%s, such as '%s'",
               search->unreadable.count, plural(search->unreadable.count),
               search->unreadable.items[0]);
    return 0;
}

bool lookup_is_users_own(const char *dir)
{
    struct stat status;
    AUTO_FREE char *store = store_path_for(dir);
    AUTO_CLOSE int folder = dir_open_at(AT_FDCWD, store && store_exists(dir) ? store : dir);
    return folder >= 0 && fstat(folder, &status) == 0 &&
           (status.st_uid == geteuid() || status.st_uid == room_owner(folder));
}

int lookup_current_history(const char *given, enum scan scan, struct history **history,
                           struct buf *why)
{
    AUTO_FOLD struct fold fold = {.scan = scan, .prompt = true};
    TRY(lookup_history(given, history, why));
    return history_access_fold(history, &fold, why);
}

int lookup_choose_experiment(struct history *history, const char *given, const char *scope,
                             struct buf *why)
{
    if (!experiment_of_folder(history, scope)) {
        problem_say(why, "'%s' is no experiment of its own: %s", given,
                    history->numbering ? "no protected run has saved there"
                                       : "the numbered folders there count as steps");
        return problem_hint(why, "use -C '%s'; `ckptsafe explain` shows its experiments",
                            history->store.dir_path);
    }
    history->scope = arena_text(&history->arena, scope);
    history->derived = 0;
    return history->scope ? history_access_experiments(history, why)
                          : problem_with(why, -ENOMEM, "cannot start");
}

int lookup_experiment_by_fold(const char *given, struct fold *fold, struct history **history,
                              struct buf *why)
{
    AUTO_FREE char *scope = NULL;
    AUTO_FREE char *above = lookup_directory_above(given, &scope);
    TRY(lookup_history(above ? above : given, history, why));
    TRY(history_access_fold(history, fold, why));
    return above ? lookup_choose_experiment(*history, given, scope, why) : 0;
}

int lookup_experiment(const char *given, struct history **history, struct buf *why)
{
    AUTO_FOLD struct fold fold = {.scan = SCAN_FOR_NEW_WRITERS, .prompt = true};
    return lookup_experiment_by_fold(given, &fold, history, why);
}

int lookup_judge_versions(struct history *history, struct buf *why)
{
    if (!history->lease.held) {
        AUTO_METER struct meter meter;
        check_and_remeasure(history, meter_start(&meter, "checking for NaNs", 0));
    }
    return lookup_find_spikes(history, why);
}

int lookup_find_spikes(struct history *history, struct buf *why)
{
    TRY(history_access_experiments(history, why));
    int result = spikes_update(history);
    return result < 0 ? problem_with(why, result, "cannot judge the versions") : 0;
}

int lookup_version(struct history *history, const char *ref, struct version **version,
                   struct buf *why)
{
    TRY(text_mentions(ref, "last-finite last-good best") ? lookup_judge_versions(history, why)
                                                         : lookup_find_spikes(history, why));
    TRY(ref_resolve(history, ref, version, why));
    print_problem(why);
    buf_free(why);
    return 0;
}
