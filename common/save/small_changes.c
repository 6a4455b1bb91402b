#include "save/small_changes.h"

static struct store_name note_for(const char *path)
{
    return store_keyed_name("backlog", hash64(path, strlen(path)));
}

bool small_changes_find(const struct store *store, const char *path, const struct stamp *live,
                        uint64_t *bytes)
{
    AUTO_BUF struct buf text = {0};
    struct record record;
    if (live->size < SMALL_CHANGES_FILE_MIN ||
        file_load_at(store->root, note_for(path).text, KIB, &text) < 0 ||
        !record_next(&(struct record_reader){.text = text.data, .length = text.length}, &record))
        return false;
    struct stamp noted = stamp_get(&record, "stamp");
    if (!stamp_unchanged(&noted, live))
        return false;
    if (bytes)
        *bytes = (uint64_t)record_number(&record, "bytes");
    return true;
}

int small_changes_note(const struct store *store, const char *path, const struct stamp *live,
                       uint64_t bytes)
{
    AUTO_BUF struct buf text = {0};
    record_begin(&text, "backlog");
    stamp_put(&text, "stamp", live);
    record_put_number(&text, "bytes", (int64_t)bytes);
    record_end(&text);
    return store_put_shared(store, store->root, note_for(path).text, &text, 0);
}

void small_changes_forget(const struct store *store, const char *path)
{
    unlinkat(store->root, note_for(path).text, 0);
}
