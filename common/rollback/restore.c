#include "rollback/restore.h"

#include "ledger/dropped_state.h"
#include "objects/progress_meter.h"
#include "rollback/extraction.h"
#include "sys/notice.h"
#include "sys/path.h"

#include <stdio.h>

static bool is_asked(const char *path, const char *asked)
{
    asked += str_starts(asked, "./") ? 2 : 0;
    return str_equal(asked, ".") || !*asked || str_equal(path, asked) || path_below(asked, path);
}

/* Another experiment's file is no reason to fail, unless it was asked for. */
static void note_lacking(struct restore *restore, const struct entry *entry)
{
    const struct version *version = history_version(restore->history, restore->tree.version);
    if (!*restore->paths && version->experiment && entry->experiment != version->experiment)
        notice(NOTICE_WARNING,
               "'%s', of another experiment, is left out: its optimizer state was dropped, and "
               "`ckptsafe export v%u` gives its weights",
               entry->track->path, entry->version);
    else if (!restore->lacking || entry->version > restore->lacking->version)
        restore->lacking = entry;
}

static int select_entries(struct restore *restore, struct buf *why)
{
    struct tree *tree = &restore->tree;
    for (char *const *asked = restore->paths; *asked; asked++) {
        bool found = false;
        VEC_EACH (entry, &tree->entries)
            found |= is_asked(tree_path(restore->history, *entry), *asked);
        if (!found) {
            problem_say(why, "v%u has no '%s'", tree->version, *asked);
            return problem_hint(why, "`ckptsafe show v%u` lists its files", tree->version);
        }
    }
    size_t kept = 0;
    VEC_EACH (entry, &tree->entries) {
        bool wanted = !*restore->paths;
        for (char *const *asked = restore->paths; *asked; asked++)
            wanted |= is_asked(tree_path(restore->history, *entry), *asked);
        if (!wanted)
            continue;
        bool is_file = (*entry)->type == ENTRY_FILE;
        if (is_file && entry_lacks_optimizer(*entry)) {
            note_lacking(restore, *entry);
            continue;
        }
        restore->bytes += is_file ? (*entry)->stamp.size : 0;
        restore->files += (*entry)->type != ENTRY_FOLDER;
        tree->entries.items[kept++] = *entry;
    }
    tree->entries.count = kept;
    return 0;
}

static int check_name_is_free(const struct restore *restore, int top, const struct entry *entry)
{
    struct stamp stamp;
    AUTO_CLOSE int folder = path_open_folder(top, tree_path(restore->history, entry), false);
    if (folder < 0)
        return folder == -ENOENT ? 0 : folder;
    TRY(stamp_at(folder, path_base(entry->track->path), &stamp));
    if (!stamp.mode)
        return 0;
    if (S_ISDIR(stamp.mode) != (entry->type == ENTRY_FOLDER))
        return S_ISDIR(stamp.mode) ? -EISDIR : -ENOTDIR;
    return restore->force || S_ISDIR(stamp.mode) ? 0 : -EEXIST;
}

static int give_name(const struct restore *restore, const struct extraction *extraction,
                     size_t index)
{
    struct entry *const *entry = &restore->tree.entries.items[index];
    const char *path = tree_path(restore->history, *entry), *name = path_base(path);
    AUTO_CLOSE int folder = path_open_folder(extraction->folder, path, true);
    TRY(folder);
    if ((*entry)->type != ENTRY_FOLDER)
        TRY(sys_result(
            renameat(extraction->folder, extraction_name(extraction, index).text, folder, name)));
    else if (mkdirat(folder, name, 0700) < 0 && errno != EEXIST)
        return last_error();
    bool more_here = index + 1 < restore->tree.entries.count &&
                     path_same_folder((*entry)->track->path, entry[1]->track->path);
    return more_here ? 0 : file_sync(folder);
}

static int set_folder_attributes(const struct restore *restore, int top, const struct entry *entry)
{
    AUTO_CLOSE int parent = path_open_folder(top, tree_path(restore->history, entry), false);
    AUTO_CLOSE int folder = dir_open_at(parent, path_base(entry->track->path));
    return folder < 0 ? folder : entry_set_attributes(entry, folder);
}

/* After a failure, the extraction's `failed_path` is that of the entry at fault. */
static int copy_entries(const struct restore *restore, struct extraction *extraction)
{
    struct entry *const *entries = restore->tree.entries.items;
    size_t count = restore->tree.entries.count;
    AUTO_METER struct meter meter;
    const struct pace *pace = meter_start(&meter, "restoring", restore->bytes);
    for (size_t i = 0; i < count; i++) {
        extraction->failed_path = entries[i]->track->path;
        TRY(check_name_is_free(restore, extraction->folder, entries[i]));
    }
    for (size_t i = 0; i < count; i++)
        if (entries[i]->type != ENTRY_FOLDER)
            TRY(extraction_add(extraction, i, entries[i], pace));
    TRY(extraction_sync(extraction));
    for (size_t i = 0; i < count; i++) {
        extraction->failed_path = entries[i]->track->path;
        TRY(give_name(restore, extraction, i));
    }
    for (size_t i = 0; i < count; i++) {
        extraction->failed_path = entries[i]->track->path;
        if (entries[i]->type == ENTRY_FOLDER)
            TRY(set_folder_attributes(restore, extraction->folder, entries[i]));
    }
    return 0;
}

int restore_tree(const struct restore *restore, int top, const char **failed_path)
{
    struct extraction extraction = extraction_begin(restore->history, top);
    int result = copy_entries(restore, &extraction);
    extraction_end(&extraction);
    for (size_t i = 0; result < 0 && i < restore->tree.entries.count; i++)
        unlinkat(top, extraction_name(&extraction, i).text, 0);
    *failed_path = result < 0 ? extraction.failed_path : NULL;
    return result;
}

static int copy_or_clean_up(const struct restore *restore, struct buf *why)
{
    const char *to = restore->to;
    bool existed = file_exists_at(AT_FDCWD, to);
    dir_make_all(to);
    AUTO_CLOSE int top = file_open_at(AT_FDCWD, to, O_RDONLY | O_DIRECTORY, 0);
    if (top < 0)
        return problem_with(why, top, "cannot restore to '%s'", to);
    const char *failed_path;
    int result = restore_tree(restore, top, &failed_path);
    if (result == 0)
        return 0;
    if (!existed)
        rmdir(to);
    problem_with(why, result, "cannot restore '%s' to '%s'", failed_path, to);
    if (result == -EEXIST)
        problem_hint(why, "choose an empty folder, or replace its files with --force");
    if (result == -EBADMSG)
        problem_hint(why, "nothing was changed; `ckptsafe verify --repair` may heal it");
    return result;
}

static bool is_live_folder(const struct history *history, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    const char *below = real ? path_below(history->store.dir_path, real) : NULL;
    return history->scope ? below && str_equal(below, history->scope)
                          : real && str_equal(real, history->store.dir_path);
}

int restore_version(struct restore *restore, uint32_t version, struct buf *why)
{
    if (restore->force && is_live_folder(restore->history, restore->to)) {
        problem_say(why, "'%s' is the checkpoint directory itself", restore->to);
        return problem_hint(why, "`ckptsafe rollback` changes it, and keeps what it replaces");
    }
    int result = tree_of(restore->history, version, &restore->tree);
    if (result < 0)
        return problem_with(why, result, "cannot list the files");
    TRY(select_entries(restore, why));
    if (!restore->lacking)
        return copy_or_clean_up(restore, why);
    if (restore->files && !*restore->paths) {
        TRY(copy_or_clean_up(restore, why));
        notice(NOTICE_WARNING,
               "only the untouched files of v%u, %llu in all, were restored to '%s'", version,
               (unsigned long long)restore->files, restore->to);
    }
    return entry_refuse_dropped(restore->lacking, version, why);
}
