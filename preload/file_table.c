#include "preload/file_table.h"

#include "preload/libc/wrapper.h"
#include "sys/file.h"
#include "sys/locked.h"
#include "sys/path.h"

#include <sys/mman.h>

#define PAGE_SLOTS (1 << TABLE_PAGE_BITS)

struct slot *file_table_pages[1 << (31 - TABLE_PAGE_BITS)];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct open_file *indexed; /* the staged and the mapped, newest first */
int file_table_highest = -1;
unsigned file_table_staged_count;
static unsigned mapped_count;

/* A mapping that finds no room here is finished at exit, not when it is unmapped. */
static const void *mappings[64];

static void replace_mapping(const void *from, const void *to)
{
    for (size_t i = 0; from != to && i < COUNT_OF(mappings); i++)
        if (mappings[i] == from) {
            __atomic_store_n(&mappings[i], to, __ATOMIC_RELAXED);
            return;
        }
}

static void fill_slot(struct slot *slot, struct open_file *file, FILE *stream)
{
    slot->file = file;
    slot->stream = stream;
    __atomic_store_n(&slot->pattern, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->state, file ? file->state : OPEN_UNFOLLOWED, __ATOMIC_RELAXED);
}

/* Called with the table locked, which it is not afterwards. */
static struct open_file *use_file(struct open_file *file)
{
    if (file)
        file->users++;
    pthread_mutex_unlock(&lock);
    if (file)
        pthread_mutex_lock(&file->lock);
    return file;
}

struct open_file *file_table_get(int fd)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = file_table_slot(fd);
    return use_file(slot ? slot->file : NULL);
}

struct open_file *file_table_get_saving(int fd)
{
    return file_table_state(fd) == OPEN_SAVING ? file_table_get(fd) : NULL;
}

struct open_file *file_table_get_staged(const char *path)
{
    if (!file_table_has_staged())
        return NULL;
    pthread_mutex_lock(&lock);
    struct open_file *file = indexed;
    while (file && !(file->staged_path && str_equal(file->staged_path, path)))
        file = file->next;
    if (use_file(file) && file->save.state != SAVE_STAGED) { /* it was committed while we waited */
        file_table_release(&file);
        return NULL;
    }
    return file;
}

struct open_file *file_table_get_mapped(const void *address)
{
    pthread_mutex_lock(&lock);
    struct open_file *file = indexed;
    while (file && !(file->mapped && (!address || file->mapped == address)))
        file = file->next;
    return use_file(file);
}

struct open_file *file_table_detach(int fd, FILE **stream)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = file_table_slot(fd);
    struct open_file *file = slot ? slot->file : NULL;
    *stream = file ? slot->stream : NULL;
    if (slot)
        fill_slot(slot, NULL, NULL);
    return use_file(file);
}

static void remove_from_index(struct open_file *file)
{
    if (!file->staged_path && !file->mapped)
        return;
    struct open_file **link = &indexed;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    __atomic_sub_fetch(&file_table_staged_count, file->staged_path != NULL, __ATOMIC_RELAXED);
    __atomic_sub_fetch(&mapped_count, file->mapped != NULL, __ATOMIC_RELAXED);
    free(TAKE(file->staged_path, NULL));
    free(TAKE(file->staged_name, NULL));
    replace_mapping(TAKE(file->mapped, NULL), NULL);
}

void file_table_update_index(struct open_file *file)
{
    LOCKED(&lock);
    const char *staged = file->save.staged;
    if (staged && file->staged_path && str_equal(file->staged_path, file->save.place.path))
        return;
    remove_from_index(file);
    if (staged && (file->staged_name = strdup(path_base(staged))) &&
        !(file->staged_path = strdup(file->save.place.path)))
        free(TAKE(file->staged_name, NULL));
    replace_mapping(NULL, file->mapped = file->mapping);
    if (!file->staged_path && !file->mapped)
        return;
    file->next = TAKE(indexed, file);
    __atomic_add_fetch(&file_table_staged_count, file->staged_path != NULL, __ATOMIC_RELAXED);
    __atomic_add_fetch(&mapped_count, file->mapped != NULL, __ATOMIC_RELAXED);
}

void file_table_release(struct open_file *const *pointer)
{
    struct open_file *file = *pointer;
    if (!file)
        return;
    pthread_mutex_unlock(&file->lock);
    LOCKED(&lock);
    if (--file->users || file->holders)
        return;
    remove_from_index(file);
    save_free(&file->save);
    free(file->given);
    free(file);
}

int file_table_attach(int fd, struct open_file *file, FILE *stream)
{
    LOCKED(&lock);
    struct slot *slot = file_table_slot(fd);
    if (!slot) {
        /* Only the pages that are touched take memory. */
        void *page = libc.mmap(NULL, PAGE_SLOTS * sizeof(struct slot), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return -ENOMEM;
        __atomic_store_n(&file_table_pages[fd >> TABLE_PAGE_BITS], page, __ATOMIC_RELEASE);
        slot = (struct slot *)page + fd % PAGE_SLOTS;
    }
    fill_slot(slot, file, stream);
    file->holders++;
    if (fd > file_table_highest)
        __atomic_store_n(&file_table_highest, fd, __ATOMIC_RELAXED);
    return 0;
}

void file_table_forget(int fd, struct open_file *file)
{
    LOCKED(&lock);
    fill_slot(file_table_slot(fd), NULL, NULL);
    file->holders--;
}

void file_table_set_stream(int fd, FILE *stream)
{
    LOCKED(&lock);
    struct slot *slot = file_table_slot(fd);
    if (slot && slot->file)
        slot->stream = stream;
}

FILE *file_table_stream(int fd)
{
    LOCKED(&lock);
    struct slot *slot = file_table_slot(fd);
    return slot ? slot->stream : NULL;
}

int file_table_next(int fd)
{
    for (int last = __atomic_load_n(&file_table_highest, __ATOMIC_RELAXED); fd >= 0 && fd <= last;
         fd++)
        if (file_table_state(fd))
            return fd;
    return -1;
}

void file_table_set_state(struct open_file *file, enum open_file_state state)
{
    LOCKED(&lock);
    file->state = state;
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++)
        if (file_table_slot(fd)->file == file)
            fill_slot(file_table_slot(fd), file, file_table_slot(fd)->stream);
}

int file_table_find_writer(uint64_t device, uint64_t inode)
{
    struct stat open;
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++)
        if (fstat(fd, &open) == 0 && open.st_ino == inode && open.st_dev == device)
            return fd;
    return -1;
}

unsigned file_table_add_holders(struct open_file *file, int change)
{
    LOCKED(&lock);
    return file->holders += change;
}

bool file_table_stages(const char *path)
{
    AUTO_OPEN_FILE struct open_file *file = file_table_get_staged(path);
    return file != NULL;
}

bool file_table_has_mappings(void)
{
    return __atomic_load_n(&mapped_count, __ATOMIC_RELAXED);
}

bool file_table_may_map(const void *address)
{
    for (size_t i = 0; file_table_has_mappings() && i < COUNT_OF(mappings); i++)
        if (__atomic_load_n(&mappings[i], __ATOMIC_RELAXED) == address)
            return true;
    return false;
}

bool file_table_name_of_staged(const char *name, char *target, size_t size)
{
    LOCKED(&lock);
    for (struct open_file *file = indexed; file; file = file->next) {
        if (!file->staged_path || !str_equal(file->staged_name, name))
            continue;
        for (struct open_file *later = indexed; later != file; later = later->next)
            if (later->staged_path && str_equal(later->staged_path, file->staged_path))
                return false;
        snprintf(target, size, "%s", path_base(file->staged_path));
        return !file_exists_at(AT_FDCWD, file->staged_path);
    }
    return false;
}

char *file_table_path_of_staged(const char *name)
{
    LOCKED(&lock);
    for (struct open_file *file = indexed; file; file = file->next)
        if (file->staged_path && str_equal(file->staged_name, name))
            return strdup(file->staged_path);
    return NULL;
}

/* The saves are the parent's to finish. The child follows only the files that nobody has changed
 * yet, in case it is the first to. The rest are dropped, not freed: other threads were using them.
 */
void file_table_after_fork(void)
{
    bool intact = pthread_mutex_trylock(&lock) == 0;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++) {
        const struct open_file *file = file_table_slot(fd)->file;
        if (!intact || !file || file->users || file->state != OPEN_SAVING ||
            file->save.state != SAVE_UNCHANGED)
            fill_slot(file_table_slot(fd), NULL, NULL);
    }
    indexed = NULL;
    memset(mappings, 0, sizeof mappings);
    file_table_staged_count = mapped_count = 0;
}
