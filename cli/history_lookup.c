/* From what the user typed to a directory, a history or a version. */
#include "cli/invocation.h"

#include "fold/evidence/experiment_index.h"
#include "ledger/refs.h"
#include "sets/parts.h"
#include "store/names.h"
#include "store/removed_dirs.h"
#include "store/settings.h"
#include "sys/path.h"
#include "upkeep/health.h"

#include <stdio.h>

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

static int fail_missing(const char *given, int error)
{
    AUTO_FREE char *parent = path_folder(given);
    AUTO_FREE char *shelved =
        parent ? str_format("%s/" REMOVED_NAME "/%s/" STORE_NAME, parent, path_base(given)) : NULL;
    fail_with(error, "cannot use '%s'", given);
    if (shelved && file_exists_at(AT_FDCWD, shelved))
        return hint("its history was kept when it was removed: make the directory again, and it "
                    "comes back");
    return hint("name the directory that the checkpoints go to");
}

char *find_directory_above(const char *given, char **scope)
{
    AUTO_FREE char *real = realpath(given, NULL);
    if (!real) /* a rollback may have taken the folder away */
        path_resolve(AT_FDCWD, given, false, &real);
    AUTO_FREE char *above = real ? path_folder(real) : NULL;
    bool found = above && numbered_folder_of(path_base(real), true) && !store_exists(real) &&
                 store_exists(above) && (*scope = strdup(path_base(real)));
    return found ? TAKE(above, NULL) : NULL;
}

int find_directory(const char *given, char **dir)
{
    struct stat status;
    AUTO_FREE char *real = realpath(given, NULL);
    if (!real || stat(real, &status) < 0 || !S_ISDIR(status.st_mode))
        return fail_missing(given, real ? -ENOTDIR : last_error());
    if (!store_exists(real))
        removed_bring_back(real, true);
    if (store_exists(real)) {
        *dir = TAKE(real, NULL);
        return EXIT_FINE;
    }
    struct search search = {0};
    search_below(&search, real, 1);
    AUTO_STRINGS strings found = search.found;
    if (found.count == 1) {
        *dir = TAKE(found.items[0], NULL);
        return EXIT_FINE;
    }
    AUTO_FREE char *scope = NULL;
    AUTO_FREE char *above = found.count ? NULL : find_directory_above(given, &scope);
    if (above) {
        fail("'%s' has no history of its own: it is a part of that of '%s'", given, above);
        return hint("this command works on a whole history: name that directory with -C");
    }
    if (!found.count) {
        fail("'%s' has no checkpoint history, and nothing below it has", given);
        return hint("history begins with the first protected save (`ckptsafe run -- python "
                    "train.py`), or with `ckptsafe commit`");
    }
    AUTO_BUF struct buf list = {0};
    for (size_t i = 0; i < MIN(found.count, LISTED_MAX); i++)
        buf_printf(&list, "%s'%s%s%s'", i ? ", " : "", str_equal(given, ".") ? "" : given,
                   str_equal(given, ".") || str_ends(given, "/") ? "" : "/",
                   path_below(real, found.items[i]));
    fail("%zu checkpoint directories lie below '%s': %s%s", found.count, given, buf_text(&list),
         found.count > LISTED_MAX ? ", ..." : "");
    return hint("name one of them with -C");
}

int open_directory(const char *dir, bool create, struct history **history)
{
    int result = history_open(dir, create, history);
    if (result == 0)
        return EXIT_FINE;
    fail_with(result, "cannot open the history of '%s'", dir);
    return result == -EPROTONOSUPPORT ? hint("upgrade ckptsafe; nothing was changed") : EXIT_FAILED;
}

int open_unfolded(const char *given, struct history **history)
{
    AUTO_FREE char *dir = NULL;
    return find_directory(given, &dir) ? EXIT_FAILED : open_directory(dir, false, history);
}

int open_history(const char *given, enum scan scan, struct history **history)
{
    AUTO_FOLD struct fold fold = {.scan = scan, .prompt = true};
    return open_unfolded(given, history) ? EXIT_FAILED : fold_or_warn(history, &fold);
}

static int sort_into_experiments(struct history *history)
{
    int result = experiments_update(history);
    return result < 0
               ? fail_with(result, "cannot read the history of '%s'", history->store.dir_path)
               : EXIT_FINE;
}

int choose_experiment(struct history *history, const char *given, const char *scope)
{
    if (!experiment_of_folder(history, scope)) {
        fail("'%s' is no experiment of its own: %s", given,
             history->numbering ? "no protected run has saved there"
                                : "the numbered folders there count as steps");
        return hint("use -C '%s'; `ckptsafe explain` shows its experiments",
                    history->store.dir_path);
    }
    history->scope = arena_text(&history->arena, scope);
    history->derived = 0;
    return history->scope ? sort_into_experiments(history) : fail_with(-ENOMEM, "cannot start");
}

int open_experiment(const char *given, struct history **history)
{
    AUTO_FREE char *scope = NULL;
    AUTO_FREE char *above = find_directory_above(given, &scope);
    if (open_history(above ? above : given, SCAN_FOR_NEW_WRITERS, history))
        return EXIT_FAILED;
    return above ? choose_experiment(*history, given, scope) : EXIT_FINE;
}

char *path_in_history(const struct history *history, const char *typed)
{
    AUTO_FREE char *plain = strdup(typed + (str_starts(typed, "./") ? 2 : 0));
    for (size_t length = plain ? strlen(plain) : 0; length > 1 && plain[length - 1] == '/';)
        plain[--length] = '\0';
    const char *scope = history->scope ? history->scope : "", *dir = history->store.dir_path;
    if (!plain || str_equal(plain, ".") || !*plain)
        return plain ? strdup(scope) : NULL;
    AUTO_FREE char *inside = path_join(scope, plain);
    AUTO_FREE char *real = NULL;
    if (inside && !history_track(history, inside) &&
        path_resolve(AT_FDCWD, plain, false, &real) == 0 &&
        (path_below(dir, real) || str_equal(dir, real)))
        return strdup(path_below(dir, real) ? path_below(dir, real) : "");
    return TAKE(inside, NULL);
}

int fold_or_warn(struct history **history, struct fold *fold)
{
    int result = history_fold(*history, fold);
    if (result == 0)
        return sort_into_experiments(*history);
    /* On a full disk, say, what the ledger has can still be read. */
    AUTO_HISTORY struct history *failed = TAKE(*history, NULL);
    notice(NOTICE_WARNING, "the latest saves may be missing here: cannot record them: %s",
           store_strerror(result));
    return open_directory(failed->store.dir_path, false, history) ? EXIT_FAILED
                                                                  : sort_into_experiments(*history);
}

int lock_history(struct history *history)
{
    int result = history_lock(history, true);
    return result < 0
               ? fail_with(result, "cannot change the history of '%s'", history->store.dir_path)
               : EXIT_FINE;
}

int find_version(struct history *history, const char *ref, struct version **version)
{
    if (strcasestr(ref, "last-finite") && !history->lease.held) {
        AUTO_METER struct meter meter;
        health_judge(history, meter_start(&meter, "checking for NaNs", 0));
    }
    if (sort_into_experiments(history))
        return EXIT_FAILED;
    AUTO_BUF struct buf why = {0};
    int result = ref_resolve(history, ref, version, &why);
    const char *text = buf_text(&why), *advice = strchr(text, '\n');
    if (why.length)
        fprintf(stderr, "ckptsafe: %.*s\n", (int)strcspn(text, "\n"), text);
    if (advice)
        fprintf(stderr, "hint: %s\n", advice + 1);
    return result < 0 ? EXIT_FAILED : EXIT_FINE;
}

char *find_companion(const char *name)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    return self ? path_find_sibling(self, name) : NULL;
}
