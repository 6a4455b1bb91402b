#include "ledger/ledger_files.h"

#include "store/record.h"
#include "sys/nfs.h"
#include "sys/path.h"

#include <stdio.h>

#define FILE_MAX (4 * GIB)
#define SEGMENTS_MAX 50000000
#define HEADER_MAX 200

struct ledger_file_path ledger_file_path(uint64_t first, uint64_t last, bool mirror)
{
    struct ledger_file_path path;
    snprintf(path.text, sizeof path.text, "%s/%010llu-%010llu",
             mirror ? FOLDER_MIRROR : FOLDER_LEDGER, (unsigned long long)first,
             (unsigned long long)last);
    return path;
}

static int compare_files(const void *left, const void *right)
{
    const struct ledger_file *a = left, *b = right;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    if (a->last != b->last)
        return a->last > b->last ? -1 : 1;
    return a->mirror - b->mirror;
}

int ledger_files_list(int root, ledger_files *files)
{
    /* The mirror first: a file that it has is sure to be finished in the ledger. */
    for (int mirror = 1; mirror >= 0; mirror--) {
        AUTO_STRINGS strings names = {0};
        int result = dir_list_at(root, mirror ? FOLDER_MIRROR : FOLDER_LEDGER, &names);
        if (result != -ENOENT && result != -ENOTDIR)
            TRY(result);
        VEC_EACH (name, &names) {
            const char *at = *name;
            struct ledger_file file = {.first = record_digits(&at, 10), .mirror = mirror};
            at += *at == '-';
            file.last = record_digits(&at, 10);
            if (file.first >= 1 && file.first <= file.last && file.last <= SEGMENTS_MAX &&
                str_equal(*name, path_base(ledger_file_path(file.first, file.last, mirror).text)))
                TRY(VEC_PUSH(files, file));
        }
    }
    VEC_SORT(files, compare_files);
    return 0;
}

void ledger_files_free(ledger_files *files)
{
    VEC_EACH (file, files) {
        buf_free(&file->text);
        VEC_FREE(&file->segments);
    }
    VEC_FREE(files);
}

static bool parse_segment(const char *text, size_t length, struct segment *segment)
{
    char header[HEADER_MAX];
    struct record record;
    struct record_reader reader = {.text = header, .length = MIN(length, sizeof header)};
    memcpy(header, text, reader.length);
    if (!record_next(&reader, &record) || record.offset || !str_equal(record.type, "segment"))
        return false;
    uint64_t bytes = record_number(&record, "bytes");
    *segment = (struct segment){record_number(&record, "n"), {{0}}, text, reader.offset + bytes,
                                text + reader.offset,        bytes};
    return bytes <= length - reader.offset && record_hash(&record, "id", &segment->id) &&
           hash_equal(segment->id, hash_bytes(segment->records, bytes));
}

int ledger_file_load(int root, struct ledger_file *file)
{
    if (TAKE(file->loaded, true))
        return 0;
    struct ledger_file_path path = ledger_file_path(file->first, file->last, file->mirror);
    AUTO_CLOSE int folder = nfs_open_folder(root, file->mirror ? FOLDER_MIRROR : FOLDER_LEDGER);
    file->error =
        folder < 0 ? folder : file_load_at(folder, path_base(path.text), FILE_MAX, &file->text);
    if (file->error == -ENOMEM)
        return -ENOMEM;
    size_t sound = 0;
    const char *end = buf_text(&file->text) + file->text.length;
    for (const char *at = buf_text(&file->text); at && at < end;) {
        struct segment segment;
        uint64_t least = file->segments.count ? VEC_LAST(&file->segments)->number + 1 : file->first;
        if (parse_segment(at, end - at, &segment) && segment.number >= least &&
            segment.number <= file->last) {
            TRY(VEC_PUSH(&file->segments, segment));
            at += segment.raw_length;
            sound += segment.raw_length;
            continue;
        }
        /* The next header, even if the line before it has lost its end. */
        const size_t checksum = 16;
        const char *mark =
            (size_t)(end - at) > checksum + 1
                ? memmem(at + checksum + 1, end - at - checksum - 1, " segment n=", 11)
                : NULL;
        at = mark ? mark - checksum : NULL;
    }
    file->whole = !file->error && sound == file->text.length &&
                  file->segments.count == file->last - file->first + 1;
    return 0;
}

static int compare_number(const void *number, const void *segment)
{
    uint64_t a = *(const uint64_t *)number, b = ((const struct segment *)segment)->number;
    return ORDER(a, b);
}

int ledger_files_find_segment(int root, ledger_files *files, uint64_t number,
                              const struct segment **found)
{
    *found = NULL;
    VEC_EACH (file, files) {
        if (file->first > number || *found)
            break;
        if (file->last < number)
            continue;
        TRY(ledger_file_load(root, file));
        *found = VEC_SEARCH(&file->segments, &number, compare_number);
    }
    return 0;
}

int ledger_file_write(const struct store *store, uint64_t first, uint64_t last, bool mirror,
                      const char *bytes, size_t length)
{
    struct ledger_file_path path = ledger_file_path(first, last, mirror);
    AUTO_CLOSE int folder = store_folder(store, mirror ? FOLDER_MIRROR : FOLDER_LEDGER);
    TRY(folder);
    AUTO_CLOSE int fd = store_open_file(store, folder, path_base(path.text), O_CREAT | O_EXCL);
    TRY(fd);
    int result = file_write_all(fd, bytes, length);
    if (result == 0)
        result = file_sync(fd);
    if (result == 0)
        result = file_sync(folder);
    if (result < 0)
        unlinkat(folder, path_base(path.text), 0);
    return result;
}

int ledger_file_remove(const struct store *store, uint64_t first, uint64_t last, bool mirror)
{
    struct ledger_file_path path = ledger_file_path(first, last, mirror);
    AUTO_CLOSE int folder = nfs_open_folder(store->root, mirror ? FOLDER_MIRROR : FOLDER_LEDGER);
    return folder < 0 ? folder : tree_remove_at(folder, path_base(path.text));
}
