#include "spool/owners.h"

#include "store/log/run_record.h"
#include "store/settings.h"
#include "sys/file.h"
#include "sys/locked.h"
#include "sys/path.h"

#define OWNER_FILE_MAX MIB
#define NO_USER ((uid_t)-1)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct writer_id self;
static uid_t introduced_as = NO_USER; /* another user has another spool */

const char *owner_self(void)
{
    LOCKED(&lock);
    if (!*self.text)
        self = writer_id_new();
    return self.text;
}

bool owner_is_named(void)
{
    return __atomic_load_n(self.text, __ATOMIC_RELAXED);
}

void owner_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    *self.text = '\0';
    introduced_as = NO_USER;
}

/* The paths as they were resolved, since the program may have changed its directory. */
static void put_settings(struct buf *out)
{
    const struct settings *own = settings();
    record_begin(out, "settings");
    for (const struct setting *each = SETTINGS; each->variable; each++)
        record_put_text(out, each->variable,
                        str_equal(each->flag, "dir")     ? own->dirs
                        : str_equal(each->flag, "store") ? own->store
                        : str_equal(each->flag, "spool") ? own->spool
                                                         : getenv(each->variable));
    record_end(out);
}

int owner_introduce(const struct spool *spool)
{
    const char *name = owner_self();
    AUTO_CLOSE int folder = spool_folder(spool, SPOOL_OWNERS);
    TRY(folder);
    LOCKED(&lock);
    if (file_exists_at(folder, name))
        return 0;
    AUTO_BUF struct buf text = {0};
    put_settings(&text);
    run_record_put(&text);
    TRY(text.error);
    AUTO_CLOSE int fd = file_open_at(folder, name, O_RDWR | O_CREAT | O_EXCL, 0600);
    TRY(fd);
    int result = sys_result(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}));
    file_hold_by_mapping(fd);
    if (result < 0 || (result = file_write_all(fd, text.data, text.length)) < 0 ||
        (result = file_sync(fd)) < 0 || (result = file_sync(folder)) < 0)
        unlinkat(folder, name, 0);
    else
        __atomic_store_n(&introduced_as, geteuid(), __ATOMIC_RELAXED);
    return result;
}

static bool has_entries(const struct queue *queue, const char *owner)
{
    VEC_EACH (entry, &queue->entries)
        if (str_equal(entry->owner, owner))
            return true;
    return false;
}

int owner_is_forgotten(struct spool *spool)
{
    struct stamp stamp;
    if (__atomic_load_n(&introduced_as, __ATOMIC_RELAXED) != geteuid())
        return false;
    const char *own = owner_self();
    AUTO_FREE char *name = path_join(SPOOL_OWNERS, own);
    TRY(name ? stamp_at(spool->root, name, &stamp) : -ENOMEM);
    if (stamp.mode)
        return false;
    SPOOL_LOCKED(spool, false);
    return !has_entries(spool->queue, own);
}

struct process owner_process(const struct spool_entry *entry)
{
    struct process process = {0};
    writer_id_parse(entry->owner, &process);
    return process;
}

bool owner_is_of_earlier_boot(const struct spool_entry *entry)
{
    return owner_process(entry).host.boot != host_self().boot;
}

bool owner_is_alive(const struct spool *spool, const char *owner)
{
    struct process process;
    if (writer_id_parse(owner, &process) && host_equal(process.host, host_self()))
        return process_vitality(&process) == PROCESS_ALIVE;
    struct flock range = {.l_type = F_WRLCK};
    AUTO_CLOSE int folder = dir_open_at(spool->root, SPOOL_OWNERS);
    AUTO_CLOSE int fd = folder < 0 ? folder : file_open_regular(folder, owner, NULL);
    return fd < 0 ? fd != -ENOENT : fcntl(fd, F_OFD_GETLK, &range) < 0 || range.l_type != F_UNLCK;
}

int owner_become(const struct spool *spool, const char *owner, struct buf *launch)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *name = path_join(SPOOL_OWNERS, owner);
    struct record record;
    int result = name ? file_load_at(spool->root, name, OWNER_FILE_MAX, &text) : -ENOMEM;
    TRY(result == -ENOENT ? -EBADMSG : result);
    struct record_reader reader = {.text = text.data, .length = text.length};
    if (!record_next(&reader, &record) || !str_equal(record.type, "settings"))
        return -EBADMSG;
    for (const struct setting *each = SETTINGS; each->variable; each++) {
        const char *value = record_text(&record, each->variable);
        TRY(sys_result(value ? setenv(each->variable, value, 1) : unsetenv(each->variable)));
    }
    settings_reload();
    buf_puts(launch, text.data + reader.offset);
    return launch->error;
}

bool owners_sweep(const struct spool *spool)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = dir_open_at(spool->root, SPOOL_OWNERS);
    struct host here = host_self();
    bool any = false;
    dir_list_at(folder, ".", &names);
    VEC_EACH (name, &names) {
        struct process process = {0};
        writer_id_parse(*name, &process);
        if (owner_is_alive(spool, *name))
            any |= host_equal(process.host, here);
        else if (!has_entries(spool->queue, *name))
            unlinkat(folder, *name, 0);
    }
    return any;
}
