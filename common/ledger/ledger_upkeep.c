#include "ledger/ledger_upkeep.h"

#include "ledger/ledger_files.h"

static struct ledger_file *file_for(ledger_files *files, uint64_t first, uint64_t last, bool mirror)
{
    VEC_EACH (file, files)
        if (file->first == first && file->last == last && file->mirror == mirror)
            return file;
    return NULL;
}

static bool inside_another(const ledger_files *files, const struct ledger_file *file)
{
    VEC_EACH (other, files)
        if (other->first <= file->first && file->last <= other->last &&
            other->last - other->first > file->last - file->first)
            return true;
    return false;
}

/* Leaves both copies of a range whole, from whatever is sound. -EBADMSG if a segment is lost. */
static int make_whole(const struct store *store, ledger_files *files, uint64_t first, uint64_t last)
{
    AUTO_BUF struct buf text = {0};
    for (uint64_t number = first; number <= last; number++) {
        const struct segment *segment;
        TRY(ledger_files_find_segment(store->root, files, number, &segment));
        if (!segment)
            return -EBADMSG;
        buf_add(&text, segment->raw, segment->raw_length);
    }
    TRY(text.error);
    for (int mirror = 0; mirror < 2; mirror++) {
        struct ledger_file *file = file_for(files, first, last, mirror);
        if (file)
            TRY(ledger_file_load(store->root, file));
        if (file && file->whole) {
            /* Its writer may have been killed before it was synced. */
            AUTO_CLOSE int fd =
                file_open_regular(store->root, ledger_file_path(first, last, mirror).text, NULL);
            TRY(fd);
            TRY(file_sync(fd));
            TRY(dir_sync_at(store->root, mirror ? FOLDER_MIRROR : FOLDER_LEDGER));
            continue;
        }
        ledger_file_remove(store, first, last, mirror);
        TRY(ledger_file_write(store, first, last, mirror, text.data, text.length));
    }
    return 0;
}

static bool is_part(const struct ledger_file *file, uint64_t first, uint64_t last)
{
    return first <= file->first && file->last <= last && file->last - file->first < last - first;
}

static int bundle(const struct store *store, ledger_files *files, uint64_t first, uint64_t last)
{
    bool has_parts = false;
    VEC_EACH (file, files)
        has_parts |= is_part(file, first, last);
    if (!has_parts)
        return 0;
    TRY(make_whole(store, files, first, last));
    VEC_EACH (file, files)
        if (is_part(file, first, last))
            ledger_file_remove(store, file->first, file->last, file->mirror);
    return 0;
}

/* A kill between the two writes of a commit leaves the mirror's missing or short. A power cut may
 * also leave it at its full length with zeros, which no record has. */
static bool mirror_lags(const struct store *store, ledger_files *files,
                        const struct ledger_file *file)
{
    struct stat own, mirror;
    if (file->mirror ||
        fstatat(store->root, ledger_file_path(file->first, file->last, false).text, &own, 0) < 0)
        return false;
    if (fstatat(store->root, ledger_file_path(file->first, file->last, true).text, &mirror, 0) <
            0 ||
        mirror.st_size < own.st_size)
        return true;
    struct ledger_file *other_copy = file_for(files, file->first, file->last, true);
    return other_copy && ledger_file_load(store->root, other_copy) == 0 &&
           memchr(buf_text(&other_copy->text), 0, other_copy->text.length);
}

/* There may have been no room for it, for any number of commits. */
static bool awaits_mirror(ledger_files *files, const struct ledger_file *file)
{
    return !file->mirror && !file_for(files, file->first, file->last, true);
}

static int tidy(const struct store *store, uint64_t count, bool tail_too)
{
    AUTO_LEDGER_FILES ledger_files files = {0};
    TRY(ledger_files_list(store->root, &files));
    uint64_t first = 1;
    for (uint64_t span = 4096; span > 1; span /= LEDGER_BUNDLE)
        for (; first + span - 1 <= count; first += span)
            bundle(store, &files, first, first + span - 1);
    uint64_t tail_end = tail_too ? count : 0;
    VEC_EACH (file, &files)
        tail_end =
            file->first == first && file->last <= count ? MAX(tail_end, file->last) : tail_end;
    if (tail_end > first) {
        bundle(store, &files, first, tail_end);
        first = tail_end + 1;
    }
    VEC_EACH (file, &files)
        if (file->first >= first && file->last <= count &&
            (awaits_mirror(&files, file) ||
             (file->first >= count - 1 && mirror_lags(store, &files, file))))
            TRY(make_whole(store, &files, file->first, file->last));
    return 0;
}

int ledger_tidy(const struct store *store, uint64_t count)
{
    return tidy(store, count, false);
}

int ledger_compact(const struct store *store, uint64_t count)
{
    return tidy(store, count, true);
}

int ledger_audit(const struct store *store, bool repair, strings *damaged)
{
    AUTO_LEDGER_FILES ledger_files files = {0};
    TRY(ledger_files_list(store->root, &files));
    VEC_EACH (file, &files) {
        struct ledger_file *other_copy = file_for(&files, file->first, file->last, !file->mirror);
        TRY(ledger_file_load(store->root, file));
        if (other_copy)
            TRY(ledger_file_load(store->root, other_copy));
        bool torn =
            !other_copy && !file->mirror && !file->segments.count && file == VEC_LAST(&files);
        if (torn || inside_another(&files, file) || (file->whole && other_copy))
            continue;
        if (!file->whole || !awaits_mirror(&files, file))
            TRY(strings_add(
                damaged,
                ledger_file_path(file->first, file->last, file->whole != file->mirror).text));
        int result = repair ? make_whole(store, &files, file->first, file->last) : 0;
        if (result != -EBADMSG)
            TRY(result);
    }
    return 0;
}
