#include "fold/heartbeats.h"

#include "store/record.h"
#include "sys/nfs.h"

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

static int open_own(const struct store *store)
{
    AUTO_CLOSE int folder = store_folder(store, FOLDER_HOSTS);
    return folder < 0 ? folder
                      : store_open_file(store, folder, host_key_of(host_self()).text, O_CREAT);
}

int heartbeat_write(const struct store *store, struct heartbeat beat, int *file)
{
    AUTO_BUF struct buf text = {0};
    record_begin(&text, "beat");
    /* Always of one length, so that nothing of the last one stays. */
    buf_printf(&text, " time=%019lld next=%014lld", (long long)beat.time, (long long)beat.next);
    record_end(&text);
    TRY(text.error);
    AUTO_CLOSE int fd = *file < 0 ? open_own(store) : TAKE(*file, -1);
    TRY(fd);
    TRY(file_write_exact(fd, text.data, text.length, 0));
    if (!store->disk.nfs)
        return file_close_written(&fd);
    TRY(file_flush(fd));
    *file = TAKE(fd, -1);
    return 0;
}

bool heartbeat_leads(const struct store *store)
{
    AUTO_STRINGS strings names = {0};
    store_list(store, FOLDER_HOSTS, &names);
    struct host_key key = host_key_of(host_self());
    VEC_EACH (name, &names)
        if (strlen(*name) == HOST_KEY_LENGTH)
            return strcmp(key.text, *name) <= 0;
    return true;
}

struct heartbeat heartbeat_read(const struct store *store, struct host host)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int folder = nfs_open_folder(store->root, FOLDER_HOSTS);
    if (folder >= 0 && file_load_at(folder, host_key_of(host).text, 4 * KIB, &text) < 0)
        file_load_at(folder, last_beat_name(host_key_of(host)).text, 4 * KIB, &text);
    struct record record;
    struct record_reader reader = {.text = text.data, .length = text.length};
    return record_next(&reader, &record)
               ? (struct heartbeat){record_number(&record, "time"), record_number(&record, "next")}
               : (struct heartbeat){0};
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
