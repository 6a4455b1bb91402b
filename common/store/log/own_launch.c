#include "store/log/own_launch.h"

#include "store/log/launcher.h"
#include "store/record.h"
#include "sys/nfs.h"
#include "sys/process.h"

#define LOGS_SAMPLED 4
#define LAUNCH_MAX (64 * KIB)

static uint64_t clean_dirs[31];

static uint64_t key_of(const char *dir)
{
    return hash64(dir, strlen(dir)) ^ getpid();
}

void own_launch_note_clean(const char *dir)
{
    uint64_t key = key_of(dir);
    __atomic_store_n(&clean_dirs[key % COUNT_OF(clean_dirs)], key, __ATOMIC_RELAXED);
}

static bool is_of_run(int folder, const char *name, const char *run)
{
    struct record record;
    AUTO_FREE char *text = malloc(LAUNCH_MAX);
    AUTO_CLOSE int fd = text ? file_open_regular(folder, name, NULL) : -1;
    ssize_t length = fd < 0 ? 0 : file_read_upto(fd, text, LAUNCH_MAX - 1, 0);
    struct record_reader reader = {.text = text, .length = MAX(length, 0)};
    return length > 0 && record_next(&reader, &record) && record_text(&record, "run") &&
           str_equal(record_text(&record, "run"), run);
}

bool own_launch_has_begun(const struct store *store, const strings *logs)
{
    uint64_t key = key_of(store->dir_path);
    if (!logs->count || !launcher_has_other_ranks() ||
        __atomic_load_n(&clean_dirs[key % COUNT_OF(clean_dirs)], __ATOMIC_RELAXED) != key)
        return false;
    AUTO_LAUNCHER struct launcher launcher;
    launcher_read(&launcher);
    AUTO_CLOSE int folder = nfs_open_folder(store->root, FOLDER_LOGS);
    size_t first = random_number();
    for (size_t i = 0; launcher.run.length && i < MIN(logs->count, LOGS_SAMPLED); i++)
        if (is_of_run(folder, logs->items[(first + i) % logs->count], buf_text(&launcher.run)))
            return true;
    return false;
}
