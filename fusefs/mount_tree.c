#include "fusefs/mount_tree.h"

#include "ledger/dropped_state.h"
#include "ledger/refs.h"
#include "sys/path.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#define NOTE_ENDING ".dropped.txt"

static const struct {
    const char *name;
    enum item_kind kind;
} FIXED[] = {
    {"versions", ITEM_VERSIONS}, {"epochs", ITEM_EPOCHS},      {"steps", ITEM_STEPS},
    {"tags", ITEM_TAGS},         {"files", ITEM_FILES},        {"log", ITEM_LOG},
    {"rollback", ITEM_ROLLBACK}, {"report.html", ITEM_REPORT},
};

/* Each is a symlink at the top for as long as it is a REF that names a version. */
static const char *const TOP_LINKS[] = {"latest", "last-finite", "last-good", "best"};

void item_free(struct item *item)
{
    cleanup_free(&item->path);
    item->path = NULL;
}

static struct short_text version_name(uint32_t number)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "v%u", number);
    return name;
}

static const struct version *version_named(const struct history *history, const char *name)
{
    uint64_t number;
    bool sound = name[0] == 'v' && name[1] != '0' && text_parse_count(name + 1, &number);
    return sound ? history_kept(history, number) : NULL;
}

static const struct version *top_link(const struct history *history, const char *name)
{
    AUTO_BUF struct buf why = {0};
    struct version *version;
    for (size_t i = 0; i < COUNT_OF(TOP_LINKS); i++)
        if (str_equal(name, TOP_LINKS[i]) && ref_resolve(history, name, &version, &why) == 0)
            return version;
    return NULL;
}

bool mount_tree_needs_verdicts(const struct item *folder, const char *name)
{
    return folder->kind == ITEM_ROOT &&
           (!name || str_starts(name, "last-") || str_equal(name, "best"));
}

static enum mark mark_in(const struct item *folder)
{
    return folder->kind == ITEM_EPOCHS ? MARK_EPOCH : MARK_STEP;
}

static int link_to(const struct version *version, const char *up, struct item *item)
{
    if (!version)
        return -ENOENT;
    *item = (struct item){ITEM_LINK, .path = str_format("%sversions/v%u", up, version->number),
                          .stamp.mtime = version->time};
    return item->path ? 0 : -ENOMEM;
}

/* The first kept version that has this file, or 0. */
static uint32_t first_holder(const struct history *history, const struct entry *entry)
{
    uint32_t end = entry->next ? entry->next->version : history_count(history) + 1;
    for (uint32_t number = entry->version; entry->type == ENTRY_FILE && number < end; number++)
        if (history_kept(history, number))
            return number;
    return 0;
}

/* Whether the track shows below the folder, which is one of a version or of files/. */
static bool track_shows_in(const struct history *history, const struct item *folder,
                           const struct track *track)
{
    if (folder->kind == ITEM_FOLDER)
        return track_at(track, folder->version) != NULL;
    for (size_t i = track ? track->entries.count : 0; i--;)
        if (first_holder(history, track->entries.items[i]))
            return true;
    return false;
}

static int file_of(const struct entry *entry, struct item *item)
{
    *item = (struct item){entry_lacks_optimizer(entry) ? ITEM_DROPPED : ITEM_FILE, entry->version,
                          strdup(entry->track->path), entry->hash, entry->stamp};
    return item->path ? 0 : -ENOMEM;
}

/* An open can only fail with a number, so the reason lies beside the file. */
static int note_on(const struct history *history, const struct item *folder, const char *name,
                   struct item *item)
{
    AUTO_FREE char *plain =
        str_ends(name, NOTE_ENDING) ? strndup(name, strlen(name) - strlen(NOTE_ENDING)) : NULL;
    AUTO_FREE char *path = plain && folder->path ? path_join(folder->path, plain) : NULL;
    const struct version *version = plain ? version_named(history, plain) : NULL;
    uint32_t number = folder->kind == ITEM_FOLDER ? folder->version : version ? version->number : 0;
    const char *file = folder->kind == ITEM_FILES ? folder->path : folder->path ? path : plain;
    const struct entry *entry = track_at(history_track(history, file), number);
    if (!plain || !entry_lacks_optimizer(entry))
        return -ENOENT;
    AUTO_BUF struct buf text = {0};
    entry_refuse_dropped(entry, number, &text);
    *item = (struct item){ITEM_NOTE, number, str_format("%s\n", buf_text(&text)),
                          .stamp.mtime = entry->stamp.mtime};
    return item->path ? 0 : -ENOMEM;
}

static int add_with_note(strings *names, const char *name, const struct entry *entry)
{
    AUTO_FREE char *note = entry_lacks_optimizer(entry) ? str_format("%s" NOTE_ENDING, name) : NULL;
    TRY(strings_add(names, name));
    return note && strlen(note) <= NAME_MAX ? strings_add(names, note) : 0;
}

/* An absolute link to a file of the directory must lead to this version's, not to the live one. */
static int symlink_of(const struct history *history, const struct entry *entry, struct item *item)
{
    const char *inside = path_below(history->store.dir_path, entry->link);
    AUTO_BUF struct buf target = {0};
    for (const char *at = entry->track->path; inside && (at = strchr(at, '/')); at++)
        buf_puts(&target, "../");
    buf_puts(&target, inside ? inside : entry->link);
    TRY(target.error);
    *item = (struct item){ITEM_LINK, .path = strdup(buf_text(&target)), .stamp = entry->stamp};
    return item->path ? 0 : -ENOMEM;
}

static int find_below(const struct mount_tree *tree, const struct item *folder, const char *name,
                      struct item *item)
{
    const struct history *history = tree->history;
    AUTO_FREE char *path = folder->path ? path_join(folder->path, name) : strdup(name);
    if (!path)
        return -ENOMEM;
    const struct track *track = history_track(history, path);
    const struct entry *entry =
        folder->kind == ITEM_FOLDER ? track_at(track, folder->version) : NULL;
    if (entry && entry->type != ENTRY_FOLDER)
        return entry->type == ENTRY_FILE ? file_of(entry, item) : symlink_of(history, entry, item);
    bool found = track_shows_in(history, folder, track);
    struct track_range below = name_index_below(&tree->index, path);
    for (size_t i = 0; !found && i < below.count; i++)
        found = track_shows_in(history, folder, below.items[i]);
    if (!found)
        return note_on(history, folder, name, item);
    *item = (struct item){folder->kind, folder->version, TAKE(path, NULL),
                          .stamp = entry ? entry->stamp : folder->stamp};
    return 0;
}

static int find_in_files(const struct mount_tree *tree, const struct item *folder, const char *name,
                         struct item *item)
{
    const struct history *history = tree->history;
    const struct version *version = folder->path ? version_named(history, name) : NULL;
    const struct entry *entry =
        version ? track_at(history_track(history, folder->path), version->number) : NULL;
    return entry && entry->type == ENTRY_FILE ? file_of(entry, item)
                                              : find_below(tree, folder, name, item);
}

bool mount_tree_find_fixed(const struct item *folder, const char *name, struct item *item)
{
    for (size_t i = 0; folder->kind == ITEM_ROOT && i < COUNT_OF(FIXED); i++)
        if (str_equal(name, FIXED[i].name)) {
            *item = (struct item){.kind = FIXED[i].kind};
            return true;
        }
    return false;
}

/* An open folder keeps its names when its version is pruned; its files then fail to open. */
static int check_folder(const struct history *history, const struct item *folder)
{
    const struct version *version = history_version(history, folder->version);
    return folder->kind != ITEM_FOLDER ? 0 : !version ? -ENOENT : version->damaged ? -EBADMSG : 0;
}

int mount_tree_find(const struct mount_tree *tree, const struct item *folder, const char *name,
                    struct item *item)
{
    const struct history *history = tree->history;
    const struct version *version;
    TRY(check_folder(history, folder));
    switch (folder->kind) {
    case ITEM_ROOT:
        return link_to(top_link(history, name), "", item);
    case ITEM_VERSIONS:
        if (!(version = version_named(history, name)))
            return -ENOENT;
        *item = (struct item){ITEM_FOLDER, version->number, .stamp.mtime = version->time};
        return 0;
    case ITEM_EPOCHS:
    case ITEM_STEPS:
        return link_to(name_index_marked(&tree->index, history, mark_in(folder), name), "../",
                       item);
    case ITEM_TAGS:
        return link_to(name_index_tagged(&tree->index, name), "../", item);
    case ITEM_FILES:
        return find_in_files(tree, folder, name, item);
    case ITEM_FOLDER:
        return find_below(tree, folder, name, item);
    default:
        return -ENOTDIR;
    }
}

static int list_below(const struct mount_tree *tree, const struct item *folder, strings *names)
{
    const struct history *history = tree->history;
    struct track_range below = name_index_below(&tree->index, folder->path);
    VEC_EACH (track, &below) {
        const char *rest = folder->path ? path_below(folder->path, (*track)->path) : (*track)->path;
        if (!track_shows_in(history, folder, *track))
            continue;
        AUTO_FREE char *name = strndup(rest, strcspn(rest, "/"));
        if (!name)
            return -ENOMEM;
        bool is_file = folder->kind == ITEM_FOLDER && !strchr(rest, '/');
        TRY(add_with_note(names, name, is_file ? track_at(*track, folder->version) : NULL));
    }
    const struct track *track =
        folder->kind == ITEM_FILES && folder->path ? history_track(history, folder->path) : NULL;
    for (size_t i = 0; track && i < track->entries.count; i++) {
        uint32_t holder = first_holder(history, track->entries.items[i]);
        if (holder)
            TRY(add_with_note(names, version_name(holder).text, track->entries.items[i]));
    }
    return 0;
}

static int list_top(const struct history *history, strings *names)
{
    for (size_t i = 0; i < COUNT_OF(FIXED); i++)
        TRY(strings_add(names, FIXED[i].name));
    for (size_t i = 0; i < COUNT_OF(TOP_LINKS); i++)
        if (top_link(history, TOP_LINKS[i]))
            TRY(strings_add(names, TOP_LINKS[i]));
    return 0;
}

static int list_tags(const struct history *history, strings *names)
{
    VEC_EACH (tag, &history->tags)
        if (history_kept(history, tag->version))
            TRY(strings_add(names, tag->name));
    return 0;
}

/* By their numbers, epochs or steps. */
static int list_versions(const struct history *history, const struct item *folder, strings *names)
{
    for (uint32_t number = 1; number <= history_count(history); number++) {
        const struct version *version = history_kept(history, number);
        double mark = mark_of(version, mark_in(folder));
        if (folder->kind == ITEM_VERSIONS && version)
            TRY(strings_add(names, version_name(number).text));
        else if (!isnan(mark))
            TRY(strings_add(names, ref_number(mark).text));
    }
    return 0;
}

static int list_unsorted(const struct mount_tree *tree, const struct item *folder, strings *names)
{
    switch (folder->kind) {
    case ITEM_ROOT:
        return list_top(tree->history, names);
    case ITEM_TAGS:
        return list_tags(tree->history, names);
    case ITEM_FOLDER:
    case ITEM_FILES:
        return list_below(tree, folder, names);
    default:
        return list_versions(tree->history, folder, names);
    }
}

static int compare_naturally(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

int mount_tree_list(const struct mount_tree *tree, const struct item *folder, strings *names)
{
    TRY(check_folder(tree->history, folder));
    TRY(list_unsorted(tree, folder, names));
    VEC_SORT(names, compare_naturally);
    size_t kept = 0;
    VEC_EACH (name, names) {
        if (kept && str_equal(names->items[kept - 1], *name))
            free(*name);
        else
            names->items[kept++] = *name;
    }
    names->count = kept;
    return 0;
}
