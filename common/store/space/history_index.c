#include "store/space/history_index.h"

#include "store/names.h"
#include "store/record.h"
#include "store/settings.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/process.h"

#include <limits.h>
#include <stdio.h>

#define IGNORE_FILE ".gitignore"

struct indexes {
    char *at_home;
    char *base, *on_disk; /* `base` is the folder that holds `on_disk` */
    bool home_is_here;
};

static void indexes_free(struct indexes *indexes)
{
    free(indexes->at_home);
    free(indexes->base);
    free(indexes->on_disk);
}
#define AUTO_INDEXES CLEANUP(indexes_free)

/* With `writable`, the highest such folder that we may write, short of the root. */
static char *highest_folder(const char *dir, bool writable)
{
    AUTO_FREE char *path = strdup(dir);
    struct stat first, status;
    size_t length = 0;
    if (!path || stat(path, &first) < 0)
        return NULL;
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        if (stat(path, &status) < 0 || status.st_dev != first.st_dev)
            return length ? strndup(dir, length) : NULL;
        if (!writable || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0)
            length = strlen(path);
    }
    if (!writable && stat("/", &status) == 0 && status.st_dev == first.st_dev)
        return strdup("/");
    return length ? strndup(dir, length) : NULL;
}

char *filesystem_top(const char *dir)
{
    return highest_folder(dir, false);
}

static char *state_folder(bool *on_device, dev_t device)
{
    const char *state = secure_getenv("XDG_STATE_HOME"), *home = secure_getenv("HOME");
    bool chosen = state && *state == '/';
    struct stat status;
    if (!chosen && (!home || *home != '/'))
        return NULL;
    /* After su or sudo, the variables may still name another user's folders. */
    bool found = (chosen && stat(state, &status) == 0) || (home && stat(home, &status) == 0);
    if (found && status.st_uid != geteuid())
        return NULL;
    *on_device = found && status.st_dev == device;
    return chosen ? strdup(state) : path_join(home, ".local/state");
}

static struct indexes indexes_for(const char *dir)
{
    struct indexes indexes = {0};
    struct stat status;
    AUTO_FREE char *where = realpath(settings()->store ? settings()->store : dir, NULL);
    AUTO_FREE char *top = where ? filesystem_top(where) : NULL;
    if (!top || stat(top, &status) < 0)
        return indexes;
    AUTO_FREE char *state = state_folder(&indexes.home_is_here, status.st_dev);
    if (state)
        indexes.at_home = str_format("%s/ckptsafe/histories/%016llx", state,
                                     (unsigned long long)hash64(top, strlen(top)));
    if ((indexes.base = highest_folder(where, true)))
        indexes.on_disk = str_format("%s/" INDEX_PREFIX "%u", indexes.base, (unsigned)geteuid());
    return indexes;
}

struct entry_name {
    char text[17];
};

/* Relative to the index where it can be, since hosts mount a filesystem in different places. */
static const char *path_in_entry(const char *base, const char *dir)
{
    const char *below = base ? path_below(base, dir) : NULL;
    return below ? below : base && str_equal(base, dir) ? "." : dir;
}

static struct entry_name entry_name(const char *path)
{
    struct entry_name name;
    const char *store = settings()->store ? settings()->store : "";
    uint64_t hash = hash64(path, strlen(path)) + 3 * hash64(store, strlen(store));
    snprintf(name.text, sizeof name.text, "%016llx", (unsigned long long)hash);
    return name;
}

static int write_new(int folder, const char *name, const struct buf *text)
{
    TRY(text->error);
    AUTO_CLOSE int fd = file_open_at(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    TRY(fd);
    int result = file_write_all(fd, text->data, text->length);
    if (result < 0 || (result = file_close_written(&fd)) < 0)
        unlinkat(folder, name, 0);
    return result;
}

/* Ranks on several hosts add the same entry at once, and must never write into one file. */
static int put_new(int folder, const char *name, const struct buf *text)
{
    if (disk_creates_once(disk_of(folder)))
        return write_new(folder, name, text);
    struct passing_name own = passing_name();
    TRY(write_new(folder, own.text, text));
    int result = file_rename_new(folder, own.text, folder, name);
    if (result < 0)
        unlinkat(folder, own.text, 0);
    return error_is_no_rename(result) ? write_new(folder, name, text) : result;
}

static int add_entry(const char *index, const char *base, const char *dir)
{
    AUTO_CLOSE int folder = dir_open_at(AT_FDCWD, index);
    if (folder == -ENOENT) {
        AUTO_FREE char *above = base ? NULL : path_folder(index);
        if (above)
            dir_make_all(above);
        mkdir(index, 0700);
        folder = dir_open_at(AT_FDCWD, index);
        put_new(folder, IGNORE_FILE, &(struct buf){.data = "*\n", .length = 2});
    }
    TRY(folder);
    const char *path = path_in_entry(base, dir);
    AUTO_BUF struct buf text = {0};
    record_begin(&text, "history");
    record_put_text(&text, "dir", path);
    record_put_text(&text, "store", settings()->store);
    record_end(&text);
    struct stat status;
    if (fstatat(folder, entry_name(path).text, &status, 0) == 0) {
        if ((size_t)status.st_size == text.length)
            return 0;
        unlinkat(folder, entry_name(path).text, 0); /* a crash has cut it short */
    }
    return put_new(folder, entry_name(path).text, &text);
}

void history_index_add(const char *dir)
{
    AUTO_INDEXES struct indexes indexes = indexes_for(dir);
    bool at_home = indexes.at_home && add_entry(indexes.at_home, NULL, dir) == 0;
    if (indexes.on_disk && !(at_home && indexes.home_is_here))
        add_entry(indexes.on_disk, indexes.base, dir);
}

static void remove_entry(const char *index, const char *base, const char *dir)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = index ? dir_open_at(AT_FDCWD, index) : -ENOENT;
    if (unlinkat(folder, entry_name(path_in_entry(base, dir)).text, 0) == 0 && base &&
        dir_list_at(folder, ".", &names) == 0 && (!names.count || **VEC_LAST(&names) == '.'))
        tree_remove_at(AT_FDCWD, index);
}

void history_index_drop(const char *near, const char *dir)
{
    AUTO_INDEXES struct indexes indexes = indexes_for(near);
    remove_entry(indexes.at_home, NULL, dir);
    remove_entry(indexes.on_disk, indexes.base, dir);
}

void history_index_remove(const char *dir)
{
    history_index_drop(dir, dir);
}

static int read_entry(int folder, const char *name, const char *base, strings *dirs)
{
    AUTO_BUF struct buf text = {0};
    struct record record;
    file_load_at(folder, name, 8 * PATH_MAX, &text);
    struct record_reader reader = {.text = text.data, .length = text.length};
    if (!record_next(&reader, &record))
        return text.error;
    const char *dir = record_text(&record, "dir"), *store = record_text(&record, "store");
    if (!dir || (*dir != '/' && !base) ||
        !str_equal(store ? store : "", settings()->store ? settings()->store : ""))
        return 0;
    AUTO_FREE char *path = *dir == '/'           ? strdup(dir)
                           : str_equal(dir, ".") ? strdup(base)
                                                 : path_join(base, dir);
    return path ? strings_add(dirs, path) : -ENOMEM;
}

static int read_index(const char *index, const char *base, strings *dirs)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = index ? dir_open_at(AT_FDCWD, index) : -ENOENT;
    if (folder >= 0 && dir_list_at(folder, ".", &names) == -ENOMEM)
        return -ENOMEM;
    VEC_EACH (name, &names)
        TRY(read_entry(folder, *name, base, dirs));
    return 0;
}

int history_index_list(const char *dir, strings *dirs)
{
    AUTO_INDEXES struct indexes indexes = indexes_for(dir);
    TRY(read_index(indexes.at_home, NULL, dirs));
    return read_index(indexes.on_disk, indexes.base, dirs);
}

int history_index_open(const char *dir)
{
    AUTO_INDEXES struct indexes indexes = indexes_for(dir);
    int fd = indexes.on_disk ? dir_open_at(AT_FDCWD, indexes.on_disk) : -ENOENT;
    return fd < 0 && indexes.at_home ? dir_open_at(AT_FDCWD, indexes.at_home) : fd;
}

int history_index_touch(int index, const char *name)
{
    int result = sys_result(utimensat(index, name, NULL, AT_SYMLINK_NOFOLLOW));
    return result == -ENOENT ? put_new(index, name, &(struct buf){0}) : result;
}
