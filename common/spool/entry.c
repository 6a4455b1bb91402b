#include "spool/entry.h"

#include "store/staged_names.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/path.h"

static const char *const KINDS[] = {"save", "symlink", "delete", "rmdir", "rename"};

void spool_entry_put(struct buf *out, const struct spool_entry *entry)
{
    record_begin(out, "entry");
    record_put_number(out, "id", (int64_t)entry->id);
    record_put_number(out, "turn", (int64_t)entry->turn);
    record_put_text(out, "kind", KINDS[entry->kind]);
    record_put_number(out, "flags", entry->flags);
    record_put_text(out, "path", entry->path);
    record_put_text(out, "to", entry->to);
    record_put_text(out, "dir", entry->dir);
    record_put_text(out, "disk", entry->disk);
    record_put_number(out, "mount", entry->mount);
    record_put_text(out, "file", entry->file);
    record_put_text(out, "owner", entry->owner);
    record_put_text(out, "log", entry->log);
    record_put_number(out, "event", (int64_t)entry->event);
    record_put_number(out, "began", entry->began);
    record_put_number(out, "ended", entry->ended);
    record_put_number(out, "time", entry->time);
    stamp_put(out, "before", &entry->before);
    stamp_put(out, "after", &entry->after);
    if (entry->flags & SPOOLED_HASHED)
        record_put_hash(out, "hash", entry->hash);
    record_put_number(out, "mode", entry->mode);
    record_put_number(out, "made", entry->made);
    record_put_number(out, "error", entry->error);
    record_put_number(out, "failed_at", entry->failed_at);
    record_end(out);
}

static bool is_absolute(const char *path)
{
    return path && *path == '/' && path_is_plain(path + 1);
}

static bool is_name(const char *name)
{
    return name && !strchr(name, '/') && path_is_plain(name);
}

bool spool_entry_get(const struct record *record, struct spool_entry *entry)
{
    int kind = record_word(record, "kind", KINDS, COUNT_OF(KINDS));
    if (!str_equal(record->type, "entry") || kind < 0)
        return false;
    *entry = (struct spool_entry){
        .id = record_number(record, "id"),
        .turn = record_number(record, "turn"),
        .kind = kind,
        .flags = record_number(record, "flags"),
        .path = record_text(record, "path"),
        .to = record_text(record, "to"),
        .dir = record_text(record, "dir"),
        .disk = record_text(record, "disk"),
        .mount = record_number(record, "mount"),
        .file = record_text(record, "file"),
        .owner = record_text(record, "owner"),
        .log = record_text(record, "log"),
        .event = record_number(record, "event"),
        .began = record_number(record, "began"),
        .ended = record_number(record, "ended"),
        .time = record_number(record, "time"),
        .before = stamp_get(record, "before"),
        .after = stamp_get(record, "after"),
        .mode = record_number(record, "mode"),
        .made = record_number(record, "made"),
        .error = (int)record_number(record, "error"),
        .failed_at = record_number(record, "failed_at"),
    };
    record_hash(record, "hash", &entry->hash);
    return is_absolute(entry->path) &&
           (kind == SPOOL_RENAME ? is_absolute(entry->to) : !entry->to) && entry->dir &&
           (!*entry->dir || *entry->dir == '/') && entry->mount <= strlen(entry->dir) &&
           !entry->turn == !!(entry->flags & SPOOLED_OPEN) && (kind == SPOOL_SAVE || entry->turn) &&
           entry->disk && (kind <= SPOOL_SYMLINK ? is_name(entry->file) : !entry->file) &&
           is_name(entry->owner) &&
           (!entry->log ||
            (is_name(entry->log) && path_below(entry->dir, spool_entry_target(entry))));
}

int spool_entry_keep(struct spool_entry *entry, struct arena *arena)
{
    const char **texts[] = {&entry->path, &entry->to,    &entry->dir, &entry->disk,
                            &entry->file, &entry->owner, &entry->log};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i] && !(*texts[i] = arena_text(arena, *texts[i])))
            return -ENOMEM;
    return 0;
}

uint64_t spool_entry_new_id(void)
{
    return (uint64_t)random_number() << 28 ^ random_number();
}

/* The length of the mount point in the first `length` bytes of `dir`, which may not all be there.
 */
static int find_mount(const char *dir, size_t length)
{
    AUTO_FREE char *path = strndup(dir, length);
    struct stat status;
    dev_t device = 0;
    for (char *slash; path; *slash = '\0') {
        int result = sys_result(stat(*path ? path : "/", &status));
        TRY(error_is_trouble(result) || result == -ENOTCONN ? result : 0);
        if (result == 0 && device && status.st_dev != device)
            return (int)length;
        device = result == 0 ? status.st_dev : device;
        length = strlen(path);
        if (!(slash = strrchr(path, '/')))
            return 0;
    }
    return -ENOMEM;
}

uint32_t spool_entry_find_mount(const char *dir)
{
    static uint64_t last; /* a digest of the directory, and in the low bits the answer */
    uint64_t key = hash64(dir, strlen(dir)) << 16, known = __atomic_load_n(&last, __ATOMIC_RELAXED);
    if (known >> 16 == key >> 16)
        return (uint16_t)known;
    int length = find_mount(dir, strlen(dir));
    if (length >= 0)
        __atomic_store_n(&last, key | (uint16_t)length, __ATOMIC_RELAXED);
    return MAX(length, 0);
}

int spool_entry_is_mounted(const struct spool_entry *entry)
{
    int length = find_mount(entry->dir, entry->mount);
    return length < 0 ? length : (uint32_t)length == entry->mount;
}

bool spool_entry_concerns(const struct spool_entry *entry, const char *dir, const char *owner)
{
    return paths_overlap(entry->dir, dir) || (owner && str_equal(entry->owner, owner));
}

struct event_tag spool_entry_tag(const struct spool_entry *entry)
{
    return event_tag(entry->owner, entry->id);
}

char *spool_entry_staged(const struct spool_entry *entry)
{
    struct event_tag tag = spool_entry_tag(entry);
    return staged_name_for(entry->path, &tag);
}

bool spool_stamps_agree(const struct stamp *a, const struct stamp *b)
{
    return (a->mode & S_IFMT) == (b->mode & S_IFMT) &&
           (S_ISDIR(a->mode) || (a->size == b->size && a->mtime == b->mtime));
}

static bool is_gone(const char *path)
{
    struct stamp stamp;
    return path && stamp_at(AT_FDCWD, path, &stamp) == 0 && !stamp.mode;
}

bool spool_entry_has_landed(const struct spool_entry *entry)
{
    struct stamp now;
    if (!(entry->flags & SPOOLED_APPLYING))
        return false;
    if (entry->kind > SPOOL_SYMLINK)
        return is_gone(entry->path);
    AUTO_FREE char *staged = entry->kind == SPOOL_SAVE ? spool_entry_staged(entry) : NULL;
    return (entry->kind == SPOOL_SYMLINK || is_gone(staged)) &&
           stamp_at(AT_FDCWD, entry->path, &now) == 0 && now.mode &&
           now.size == entry->after.size && !spool_stamps_agree(&now, &entry->before);
}
