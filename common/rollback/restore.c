#include "report/version_description.h"
#include "rollback/extraction.h"
#include "sys/path.h"

struct restoring {
    struct history *history;
    struct tree tree; /* only what was asked for */
    int top;
    struct extraction extraction;
    const char *failed;
};

static bool is_asked(const char *path, const char *asked)
{
    asked += str_starts(asked, "./") ? 2 : 0;
    return str_equal(asked, ".") || !*asked || str_equal(path, asked) || path_below(asked, path);
}

static int select_paths(const struct invocation *call, const struct history *history,
                        struct tree *tree)
{
    for (size_t i = 1; i < call->count; i++) {
        bool found = false;
        VEC_EACH (entry, &tree->entries)
            found |= is_asked(tree_path(history, *entry), call->arguments[i]);
        if (!found) {
            fail("v%u has no '%s'", tree->version, call->arguments[i]);
            return hint("`ckptsafe show v%u` lists its files", tree->version);
        }
    }
    size_t kept = 0;
    VEC_EACH (entry, &tree->entries) {
        bool wanted = call->count == 1;
        for (size_t i = 1; i < call->count; i++)
            wanted |= is_asked(tree_path(history, *entry), call->arguments[i]);
        if (wanted)
            tree->entries.items[kept++] = *entry;
    }
    tree->entries.count = kept;
    return EXIT_FINE;
}

static int check_free(const struct restoring *restoring, const struct entry *entry, bool force)
{
    struct stamp stamp;
    AUTO_CLOSE int folder =
        path_open_folder(restoring->top, tree_path(restoring->history, entry), false);
    if (folder < 0)
        return folder == -ENOENT ? 0 : folder;
    TRY(stamp_at(folder, path_base(entry->track->path), &stamp));
    if (!stamp.mode || S_ISDIR(stamp.mode) != (entry->type == ENTRY_FOLDER))
        return !stamp.mode ? 0 : S_ISDIR(stamp.mode) ? -EISDIR : -ENOTDIR;
    return force || S_ISDIR(stamp.mode) ? 0 : -EEXIST;
}

static int extract_all(struct restoring *restoring, const struct pace *pace)
{
    struct extraction *extraction = &restoring->extraction;
    int result = 0;
    for (size_t i = 0; result == 0 && i < restoring->tree.entries.count; i++)
        if (restoring->tree.entries.items[i]->type != ENTRY_FOLDER)
            result = extraction_add(extraction, i, restoring->tree.entries.items[i], pace);
    result = result < 0 ? result : extraction_sync(extraction);
    extraction_end(extraction);
    restoring->failed = extraction->failed_path;
    return result;
}

static int place(const struct restoring *restoring, size_t index)
{
    struct entry *const *entry = &restoring->tree.entries.items[index];
    const char *path = tree_path(restoring->history, *entry), *name = path_base(path);
    AUTO_CLOSE int folder = path_open_folder(restoring->top, path, true);
    TRY(folder);
    if ((*entry)->type != ENTRY_FOLDER)
        TRY(sys_result(renameat(restoring->top, extraction_name(&restoring->extraction, index).text,
                                folder, name)));
    else if (mkdirat(folder, name, 0700) < 0 && errno != EEXIST)
        return last_error();
    bool more_here = index + 1 < restoring->tree.entries.count &&
                     path_same_folder((*entry)->track->path, entry[1]->track->path);
    return more_here ? 0 : file_sync(folder);
}

static int finish_folder(const struct restoring *restoring, const struct entry *entry)
{
    AUTO_CLOSE int parent =
        path_open_folder(restoring->top, tree_path(restoring->history, entry), false);
    AUTO_CLOSE int folder = dir_open_at(parent, path_base(entry->track->path));
    return folder < 0 ? folder : entry_set_attributes(entry, folder);
}

/* Everything is extracted and checked before anything gets its name. */
static int copy_out(struct restoring *restoring, bool force, const struct pace *pace)
{
    VEC_EACH (entry, &restoring->tree.entries) {
        restoring->failed = (*entry)->track->path;
        TRY(check_free(restoring, *entry, force));
    }
    TRY(extract_all(restoring, pace));
    VEC_EACH (entry, &restoring->tree.entries) {
        restoring->failed = (*entry)->track->path;
        TRY(place(restoring, entry - restoring->tree.entries.items));
    }
    VEC_EACH (entry, &restoring->tree.entries) {
        restoring->failed = (*entry)->track->path;
        TRY((*entry)->type == ENTRY_FOLDER ? finish_folder(restoring, *entry) : 0);
    }
    return 0;
}

static int restore(const struct invocation *call, struct restoring *restoring, const char *to)
{
    uint64_t bytes = 0, files = 0;
    VEC_EACH (entry, &restoring->tree.entries) {
        bytes += (*entry)->type == ENTRY_FILE ? (*entry)->stamp.size : 0;
        files += (*entry)->type != ENTRY_FOLDER;
    }
    bool existed = file_exists_at(AT_FDCWD, to);
    dir_make_all(to);
    AUTO_CLOSE int top = restoring->top = file_open_at(AT_FDCWD, to, O_RDONLY | O_DIRECTORY, 0);
    if (top < 0)
        return fail_with(top, "cannot restore to '%s'", to);
    restoring->extraction = extraction_begin(restoring->history, top);
    struct meter meter;
    int result =
        copy_out(restoring, flag_value(call, "force"), meter_start(&meter, "restoring", bytes));
    meter_end(&meter);
    if (result < 0) {
        for (size_t i = 0; i < restoring->tree.entries.count; i++)
            unlinkat(top, extraction_name(&restoring->extraction, i).text, 0);
        if (!existed)
            rmdir(to);
        fail_with(result, "cannot restore '%s' to '%s'", restoring->failed, to);
        return result == -EEXIST ? hint("choose an empty folder, or replace its files with --force")
               : result == -EBADMSG
                   ? hint("nothing was changed; `ckptsafe verify --repair` may heal it")
                   : EXIT_FAILED;
    }
    const struct version *version = history_version(restoring->history, restoring->tree.version);
    if (call->json) {
        json_t *report = version_json(restoring->history, version, &restoring->tree);
        json_object_set_new(report, "to", json_text(to));
        return json_print(report);
    }
    say("restored %llu file%s of %s, %s, to %s", (unsigned long long)files, plural(files),
        version_label(version).text, text_size(bytes).text, to);
    return EXIT_FINE;
}

static int run_restore(const struct invocation *call)
{
    const char *to = flag_value(call, "to");
    if (!to || !*to)
        return fail_usage(call, "restore needs --to DIR");
    AUTO_HISTORY struct history *history = NULL;
    struct version *version;
    if (open_experiment(call->dir, &history) || find_version(history, call->arguments[0], &version))
        return EXIT_FAILED;
    AUTO_FREE char *real = realpath(to, NULL);
    const char *below = real ? path_below(history->store.dir_path, real) : NULL;
    bool is_live = history->scope ? below && str_equal(below, history->scope)
                                  : real && str_equal(real, history->store.dir_path);
    if (is_live && flag_value(call, "force")) {
        fail("'%s' is the checkpoint directory itself", to);
        return hint("`ckptsafe rollback` changes it, and keeps what it replaces");
    }
    struct restoring restoring = {.history = history};
    int result = tree_of(history, version->number, &restoring.tree);
    int status = result < 0 ? fail_with(result, "cannot list the files")
                 : select_paths(call, history, &restoring.tree) ? EXIT_FAILED
                                                                : restore(call, &restoring, to);
    tree_free(&restoring.tree);
    return status;
}

const struct command COMMAND_RESTORE = {
    .name = "restore",
    .arguments = "REF --to DIR [PATH...]",
    .summary = "copy a version, or some of its files, to another folder",
    .details = "Copies REF's files, or only the given files and folders, into DIR, with their "
               "modes and\ntimes. Each is checked against its hash before any gets its name.",
    .least = 1,
    .most = ANY_NUMBER,
    .flags = (const struct flag[]){{"to", "DIR", "where to; it is made if need be", 0},
                                   {"force", NULL, "replace files that are there", 'f'},
                                   {0}},
    .reports = true,
    .run = run_restore,
};
