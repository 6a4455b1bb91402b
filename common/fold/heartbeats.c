#include "fold/heartbeats.h"

#include "store/record.h"

#include <stdio.h>

struct host_key host_key_of(struct host host)
{
    struct host_key key;
    snprintf(key.text, sizeof key.text, "%08x%08x", host.boot, host.space);
    return key;
}

static struct store_name last_beat_name(struct host_key key)
{
    struct store_name name;
    snprintf(name.text, sizeof name.text, "last-%s", key.text);
    return name;
}

int heartbeat_write(const struct store *store, int64_t time, bool *leads)
{
    struct host_key key = host_key_of(host_self());
    AUTO_BUF struct buf text = {0};
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = store_folder(store, FOLDER_HOSTS);
    TRY(folder);
    record_begin(&text, "beat");
    record_put_number(&text, "time", time);
    record_end(&text);
    TRY(store_put_file(store, folder, key.text, &text));
    TRY(dir_list_at(folder, ".", &names));
    *leads = !names.count || str_equal(names.items[0], key.text);
    return 0;
}

int64_t heartbeat_last_time(const struct store *store, struct host host)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int folder = dir_open_at(store->root, FOLDER_HOSTS);
    if (folder >= 0 && file_load_at(folder, host_key_of(host).text, 4 * KIB, &text) < 0)
        file_load_at(folder, last_beat_name(host_key_of(host)).text, 4 * KIB, &text);
    struct record record;
    struct record_reader reader = {.text = text.data, .length = text.length};
    return record_next(&reader, &record) ? record_number(&record, "time") : 0;
}

void heartbeat_end(const struct store *store, bool writers_stay)
{
    struct host_key key = host_key_of(host_self());
    AUTO_CLOSE int folder = dir_open_at(store->root, FOLDER_HOSTS);
    if (!writers_stay || renameat(folder, key.text, folder, last_beat_name(key).text) < 0) {
        unlinkat(folder, key.text, 0);
        unlinkat(folder, last_beat_name(key).text, 0);
    }
}
