#include "preload/file_table.h"

#include "preload/guard.h"
#include "sys/clock.h"
#include "sys/path.h"

#include <sys/mman.h>

#define PAGE_SLOTS (1 << TABLE_PAGE_BITS)

struct slot *table_pages[1 << (31 - TABLE_PAGE_BITS)];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct handle *published; /* the staged and the mapped, newest first */
int table_highest = -1;
unsigned table_staged_count;
static unsigned mapped_count, children;

/* A mapping that finds no room here is finished at exit, not when it is unmapped. */
static const void *mappings[64];

static void replace_mapping(const void *old, const void *new)
{
    for (size_t i = 0; old != new &&i < COUNT_OF(mappings); i++)
        if (mappings[i] == old) {
            __atomic_store_n(&mappings[i], new, __ATOMIC_RELAXED);
            return;
        }
}

static void unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

#define LOCK_TABLE CLEANUP(unlock) __attribute__((unused)) int locked = pthread_mutex_lock(&lock)

static void fill(struct slot *slot, struct handle *handle, FILE *stream)
{
    slot->handle = handle;
    slot->stream = stream;
    __atomic_store_n(&slot->kind, handle ? handle->kind : HANDLE_NONE, __ATOMIC_RELAXED);
}

/* Called with the table locked, which it is not afterwards. */
static struct handle *use(struct handle *handle)
{
    if (handle)
        handle->users++;
    pthread_mutex_unlock(&lock);
    if (handle)
        pthread_mutex_lock(&handle->lock);
    return handle;
}

struct handle *handle_new(enum handle_kind kind)
{
    struct handle *handle = malloc(sizeof *handle);
    if (!handle)
        return NULL;
    *handle = (struct handle){.users = 1,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .kind = kind,
                              .opened = clock_read(CLOCK_MONOTONIC_COARSE),
                              .children = table_children()};
    pthread_mutex_lock(&handle->lock);
    return handle;
}

struct handle *handle_of(int fd)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = table_slot(fd);
    return use(slot ? slot->handle : NULL);
}

struct handle *handle_staging(const char *path)
{
    pthread_mutex_lock(&lock);
    struct handle *handle = published;
    while (handle && !(handle->staged_path && str_equal(handle->staged_path, path)))
        handle = handle->next;
    if (use(handle) && !handle->save.staged) { /* it was committed while we waited */
        handle_release(&handle);
        return NULL;
    }
    return handle;
}

struct handle *handle_mapped_at(const void *address)
{
    pthread_mutex_lock(&lock);
    struct handle *handle = published;
    while (handle && !(handle->mapped && (!address || handle->mapped == address)))
        handle = handle->next;
    return use(handle);
}

struct handle *table_detach(int fd, FILE **stream)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = table_slot(fd);
    struct handle *handle = slot ? slot->handle : NULL;
    *stream = handle ? slot->stream : NULL;
    if (slot)
        fill(slot, NULL, NULL);
    return use(handle);
}

static void unpublish(struct handle *handle)
{
    if (!handle->staged_path && !handle->mapped)
        return;
    struct handle **link = &published;
    while (*link != handle)
        link = &(*link)->next;
    *link = handle->next;
    __atomic_sub_fetch(&table_staged_count, handle->staged_path != NULL, __ATOMIC_RELAXED);
    __atomic_sub_fetch(&mapped_count, handle->mapped != NULL, __ATOMIC_RELAXED);
    free(TAKE(handle->staged_path, NULL));
    free(TAKE(handle->staged_name, NULL));
    replace_mapping(TAKE(handle->mapped, NULL), NULL);
}

void handle_publish(struct handle *handle)
{
    LOCK_TABLE;
    const char *staged = handle->save.staged;
    if (staged && handle->staged_path && str_equal(handle->staged_path, handle->save.place.path))
        return;
    unpublish(handle);
    if (staged && (handle->staged_name = strdup(path_base(staged))) &&
        !(handle->staged_path = strdup(handle->save.place.path)))
        free(TAKE(handle->staged_name, NULL));
    replace_mapping(NULL, handle->mapped = handle->mapping);
    if (!handle->staged_path && !handle->mapped)
        return;
    handle->next = TAKE(published, handle);
    __atomic_add_fetch(&table_staged_count, handle->staged_path != NULL, __ATOMIC_RELAXED);
    __atomic_add_fetch(&mapped_count, handle->mapped != NULL, __ATOMIC_RELAXED);
}

bool handle_still_staged(struct handle *handle)
{
    struct save *save = &handle->save;
    struct stamp live;
    if (save->staged && !file_exists_at(AT_FDCWD, save->staged) &&
        stamp_at(AT_FDCWD, save->place.path, &live) == 0 && live.mode &&
        live.inode == handle->inode) {
        staged_save_was_joined(save);
        handle_publish(handle);
    }
    return save->staged;
}

void handle_release(struct handle *const *pointer)
{
    struct handle *handle = *pointer;
    if (!handle)
        return;
    pthread_mutex_unlock(&handle->lock);
    LOCK_TABLE;
    if (--handle->users || handle->holders)
        return;
    unpublish(handle);
    save_free(&handle->save);
    free(handle->given);
    free(handle);
}

int table_attach(int fd, struct handle *handle, FILE *stream)
{
    LOCK_TABLE;
    struct slot *slot = table_slot(fd);
    if (!slot) {
        /* Only the pages that are touched take memory. */
        void *page = early.mmap(NULL, PAGE_SLOTS * sizeof(struct slot), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return -ENOMEM;
        __atomic_store_n(&table_pages[fd >> TABLE_PAGE_BITS], page, __ATOMIC_RELEASE);
        slot = (struct slot *)page + fd % PAGE_SLOTS;
    }
    fill(slot, handle, stream);
    handle->holders++;
    if (fd > table_highest)
        __atomic_store_n(&table_highest, fd, __ATOMIC_RELAXED);
    return 0;
}

void table_forget(int fd, struct handle *handle)
{
    LOCK_TABLE;
    fill(table_slot(fd), NULL, NULL);
    handle->holders--;
}

void table_set_stream(int fd, FILE *stream)
{
    LOCK_TABLE;
    struct slot *slot = table_slot(fd);
    if (slot && slot->handle)
        slot->stream = stream;
}

FILE *table_stream(int fd)
{
    LOCK_TABLE;
    struct slot *slot = table_slot(fd);
    return slot ? slot->stream : NULL;
}

int table_next(int fd)
{
    for (int last = __atomic_load_n(&table_highest, __ATOMIC_RELAXED); fd >= 0 && fd <= last; fd++)
        if (table_kind(fd))
            return fd;
    return -1;
}

void handle_set_kind(struct handle *handle, enum handle_kind kind)
{
    LOCK_TABLE;
    handle->kind = kind;
    for (int fd = 0; (fd = table_next(fd)) >= 0; fd++)
        if (table_slot(fd)->handle == handle)
            fill(table_slot(fd), handle, table_slot(fd)->stream);
}

unsigned handle_add_holders(struct handle *handle, int change)
{
    LOCK_TABLE;
    return handle->holders += change;
}

bool table_stages(const char *path)
{
    AUTO_HANDLE struct handle *handle = table_has_staged() ? handle_staging(path) : NULL;
    return handle != NULL;
}

bool table_has_mappings(void)
{
    return __atomic_load_n(&mapped_count, __ATOMIC_RELAXED);
}

bool table_may_map(const void *address)
{
    for (size_t i = 0; table_has_mappings() && i < COUNT_OF(mappings); i++)
        if (__atomic_load_n(&mappings[i], __ATOMIC_RELAXED) == address)
            return true;
    return false;
}

bool table_name_of_staged(const char *name, char *target, size_t size)
{
    LOCK_TABLE;
    for (struct handle *handle = published; handle; handle = handle->next) {
        if (!handle->staged_path || !str_equal(handle->staged_name, name))
            continue;
        for (struct handle *later = published; later != handle; later = later->next)
            if (later->staged_path && str_equal(later->staged_path, handle->staged_path))
                return false;
        snprintf(target, size, "%s", path_base(handle->staged_path));
        return !file_exists_at(AT_FDCWD, handle->staged_path);
    }
    return false;
}

void table_note_child(void)
{
    __atomic_add_fetch(&children, 1, __ATOMIC_RELAXED);
}

unsigned table_children(void)
{
    return __atomic_load_n(&children, __ATOMIC_RELAXED);
}

/* The saves are the parent's to finish. The child follows only the files that nobody has changed
 * yet, in case it is the first to. The rest are dropped, not freed: other threads were using them.
 */
void table_after_fork(void)
{
    bool intact = pthread_mutex_trylock(&lock) == 0;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (int fd = 0; (fd = table_next(fd)) >= 0; fd++) {
        const struct handle *handle = table_slot(fd)->handle;
        if (!intact || !handle || handle->users || handle->kind != HANDLE_SAVE ||
            handle->save.staged || handle->save.changing)
            fill(table_slot(fd), NULL, NULL);
    }
    published = NULL;
    memset(mappings, 0, sizeof mappings);
    table_staged_count = mapped_count = 0;
}
