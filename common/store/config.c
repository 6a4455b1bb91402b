#include "store/config.h"

#include "store/record.h"

#include <stdio.h>

#define FILE_CONFIG "config"
#define FILE_CONFIG_NEW "config.new"
#define CONFIG_SIZE_MAX (64 * KIB)

static bool is_remote(const struct setting *setting)
{
    return str_equal(setting->flag, "remote");
}

/* What a copy of the store does not have. */
static int64_t identity_of(const struct store *store)
{
    struct stat status = {0};
    fstat(store->root, &status);
    return (int64_t)(status.st_ino & RECORD_NUMBER_MAX);
}

int config_set(struct config *config, const struct setting *setting, const char *value)
{
    AUTO_FREE char *copy = value ? strdup(value) : NULL;
    if (value && !copy)
        return -ENOMEM;
    if (value && (!*value || !setting->parse(&config->parsed, value)))
        return -EINVAL;
    config->foreign_remote &= !is_remote(setting);
    free(config->values[setting - SETTINGS]);
    config->values[setting - SETTINGS] = TAKE(copy, NULL);
    return 0;
}

struct config config_load(const struct store *store)
{
    struct config config = {0};
    struct stat status;
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int fd = file_open_regular(store->root, FILE_CONFIG, &status);
    if (fd < 0 || file_load_fd(fd, 0, CONFIG_SIZE_MAX, &text) < 0)
        return config;
    struct record_reader reader = {.text = text.data, .length = text.length};
    for (struct record record; record_next(&reader, &record);) {
        const struct setting *setting = setting_stored_as(record.type);
        if (!setting || config_set(&config, setting, record_text(&record, "value")) < 0 ||
            !is_remote(setting))
            continue;
        bool ours = record_number(&record, "store") == identity_of(store) &&
                    record_number(&record, "user") == geteuid() &&
                    (status.st_uid == geteuid() || !geteuid());
        if ((config.foreign_remote = !ours))
            free(TAKE(config.parsed.remote, NULL));
    }
    return config;
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < COUNT_OF(config->values); i++)
        free(config->values[i]);
    free(config->parsed.set);
    free(config->parsed.remote);
    free(config->parsed.metric);
}

int config_save(const struct store *store, const struct config *config)
{
    AUTO_BUF struct buf text = {0};
    for (const struct setting *setting = SETTINGS; setting->variable; setting++) {
        if (!config->values[setting - SETTINGS])
            continue;
        record_begin(&text, setting->flag);
        record_put_text(&text, "value", config->values[setting - SETTINGS]);
        if (is_remote(setting) && !config->foreign_remote) {
            record_put_number(&text, "store", identity_of(store));
            record_put_number(&text, "user", geteuid());
        }
        record_end(&text);
    }
    if (text.length > CONFIG_SIZE_MAX)
        return -E2BIG;
    unlinkat(store->root, FILE_CONFIG_NEW, 0);
    TRY(store_put_shared(store, store->root, FILE_CONFIG_NEW, &text, PUT_DURABLE));
    TRY(sys_result(renameat(store->root, FILE_CONFIG_NEW, store->root, FILE_CONFIG)));
    TRY(file_sync(store->root));
    return store_sync_parents(store);
}
