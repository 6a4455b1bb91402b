#include "save/first_saves.h"

#include "save/data_sets.h"
#include "store/folder_names.h"
#include "store/names.h"
#include "store/role.h"
#include "sys/clock.h"
#include "sys/locked.h"
#include "sys/path.h"

static int64_t process_began;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct directory {
    struct first_saves saves;
    uint64_t roles[16];
    size_t count;
} directories[16];
static size_t directory_count;

static void forget(struct directory *directory)
{
    free(directory->saves.dir);
    memmove(directory, directory + 1,
            (directories + --directory_count - directory) * sizeof *directory);
}

void first_saves_begin(void)
{
    process_began = clock_steady();
}

/* Whether the store was made in this process's time, by it or by another rank. The store's clock
 * may be ahead of ours. A file's time lags, which can only make the store look older. */
static bool is_young(const struct store *store, const struct event *event)
{
    struct stamp format;
    int64_t lived = clock_steady() - process_began;
    return store_was_made_here(store) ||
           (stamp_at(store->root, FILE_FORMAT, &format) == 0 && format.mode &&
            time_span(format.mtime, MAX(event->began, clock_wall())) < lived);
}

static struct directory *directory_for(const struct store *store, const struct event *event)
{
    for (struct directory *each = directories; each < directories + directory_count; each++)
        if (str_equal(each->saves.dir, store->dir_path))
            return each;
    char *dir = strpbrk(store->dir_path, "0123456789") ? strdup(store->dir_path) : NULL;
    if (!dir)
        return NULL;
    if (directory_count == COUNT_OF(directories))
        forget(directories);
    directories[directory_count] =
        (struct directory){.saves = {.dir = dir, .single = is_young(store, event)}};
    return &directories[directory_count++];
}

void first_saves_note(const struct writer_log *log, const struct event *event, const char *file)
{
    LOCKED(&lock);
    struct directory *directory = log->error ? NULL : directory_for(&log->store, event);
    if (!directory || !directory->saves.single ||
        (event->flags & (EVENT_CONTINUES | EVENT_UNNAMED | EVENT_MINOR)))
        return;
    CLEANUP(role_free) struct role role = {0};
    enum folder_class class;
    bool single = !event->before.mode && !stored_step_folder(event->path, false, &class) &&
                  role_of(event->path, &role) == 0;
    uint64_t key = single ? hash64(role.name, strlen(role.name)) : 0;
    for (size_t i = 0; i < directory->count; i++)
        single &= directory->roles[i] != key;
    if (directory->count < COUNT_OF(directory->roles))
        directory->roles[directory->count++] = key;
    directory->saves.single = single;
    if (single && !directory->saves.trained)
        directory->saves.trained = name_classify(path_base(event->path)) == NAME_OTHER ||
                                   !data_set_may_include(event->path, file);
}

first_saves_list first_saves_copy(void)
{
    first_saves_list list = {0};
    LOCKED(&lock);
    for (struct directory *each = directories; each < directories + directory_count; each++)
        if (VEC_PUSH(&list, each->saves) < 0 || !(VEC_LAST(&list)->dir = strdup(each->saves.dir))) {
            first_saves_free(&list);
            return (first_saves_list){0};
        }
    return list;
}

void first_saves_free(first_saves_list *list)
{
    VEC_EACH (saves, list)
        free(saves->dir);
    VEC_FREE(list);
}

void first_saves_forget_below(const char *dir)
{
    LOCKED(&lock);
    for (size_t i = directory_count; i-- > 0;)
        if (path_below(dir, directories[i].saves.dir))
            forget(&directories[i]);
}

void first_saves_after_fork(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        directory_count = 0;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
