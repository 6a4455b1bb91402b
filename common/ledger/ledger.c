#include "ledger/ledger.h"

#include "store/record.h"
#include "sys/nfs.h"

#define LOST_IN_A_ROW_MAX 100000

/* The last segment that is known to have been committed. A file in ledger/ alone, with no sound
 * segment in it, is a commit that was cut short. */
static int last_committed(int root, ledger_files *files, uint64_t from, uint64_t *last)
{
    *last = 0;
    VEC_EACH (file, files) {
        if (file->last < from)
            continue;
        TRY(ledger_file_load(root, file));
        if (file->error && file->error != -EINVAL && file->error != -ELOOP && file->error != -EFBIG)
            return file->error == -ENOENT || file->error == -ESTALE ? -EAGAIN : file->error;
        if (file->mirror || file->segments.count)
            *last = MAX(*last, file->mirror ? file->last : VEC_LAST(&file->segments)->number);
    }
    return *last > from + LOST_IN_A_ROW_MAX ? -EBADMSG : 0;
}

/* -EAGAIN if files were bundled while it read, or may have been while it listed them. */
static int read_listed(int root, uint64_t *next, bool trust_listing,
                       int (*visit)(const struct segment *segment, void *context), void *context)
{
    AUTO_LEDGER_FILES ledger_files files = {0};
    TRY(ledger_files_list(root, &files));
    for (uint64_t last = 0;; ++*next) {
        const struct segment *segment;
        TRY(ledger_files_find_segment(root, &files, *next, &segment));
        if (!segment && *next > last) {
            TRY(last_committed(root, &files, *next, &last));
            if (*next > last)
                return 0;
        }
        if (!segment && !trust_listing)
            return -EAGAIN;
        TRY(visit(segment ? segment : &(struct segment){.number = *next}, context));
    }
}

int ledger_read(int root, uint64_t first,
                int (*visit)(const struct segment *segment, void *context), void *context)
{
    int result = -EAGAIN;
    for (int tries = 0; result == -EAGAIN && tries < 20; tries++)
        result = read_listed(root, &first, tries >= 3, visit, context);
    return result;
}

/* Whether the file that has this number is a commit that was cut short, and now is gone. */
static bool clear_torn(const struct store *store, uint64_t number)
{
    AUTO_LEDGER_FILES ledger_files files = {0};
    uint64_t last;
    if (store->disk.nfs)
        nfs_drop_listing(store->root, FOLDER_LEDGER);
    return ledger_files_list(store->root, &files) == 0 &&
           last_committed(store->root, &files, number, &last) == 0 && last < number &&
           ledger_file_remove(store, number, number, false) == 0;
}

static int check_stands(const struct store *store, const struct segment *segment)
{
    AUTO_LEDGER_FILES ledger_files files = {0};
    const struct segment *standing;
    TRY(ledger_files_list(store->root, &files));
    TRY(ledger_files_find_segment(store->root, &files, segment->number, &standing));
    return standing && !hash_equal(standing->id, segment->id) ? -ESTALE : 0;
}

static int add_segment(const struct store *store, const struct lease *lease,
                       const struct segment *segment)
{
    uint64_t number = segment->number;
    int result = ledger_file_write(store, number, number, false, segment->raw, segment->raw_length);
    if (result == -EEXIST && clear_torn(store, number))
        result = ledger_file_write(store, number, number, false, segment->raw, segment->raw_length);
    TRY(result == -EEXIST ? -ESTALE : result);

    /* The name was also free if others have gone on and bundled it while we slept. */
    if (!lease || !lease_is_sure(lease))
        TRY(check_stands(store, segment));
    /* If the mirror cannot be written now, ledger_tidy() writes it later. */
    return ledger_file_write(store, number, number, true, segment->raw, segment->raw_length) < 0
               ? LEDGER_UNMIRRORED
               : 0;
}

int ledger_import(const struct store *store, const struct segment *segment)
{
    int result = add_segment(store, NULL, segment);
    return MIN(result, 0);
}

int ledger_append(const struct store *store, const struct lease *lease, uint64_t number,
                  struct hash previous, const struct buf *records, struct hash *id)
{
    AUTO_BUF struct buf body = {0}, raw = {0};
    record_begin(&body, "follows");
    record_put_hash(&body, "id", previous);
    record_end(&body);
    buf_add(&body, records->data, records->length);
    TRY(body.error);
    *id = hash_bytes(body.data, body.length);
    record_begin(&raw, "segment");
    record_put_number(&raw, "n", (int64_t)number);
    record_put_number(&raw, "bytes", (int64_t)body.length);
    record_put_hash(&raw, "id", *id);
    record_end(&raw);
    buf_add(&raw, body.data, body.length);
    TRY(raw.error);
    return add_segment(store, lease, &(struct segment){number, *id, raw.data, raw.length, NULL, 0});
}
