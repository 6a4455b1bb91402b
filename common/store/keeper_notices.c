#include "store/keeper_contact.h"

#include "store/log/writer_id.h"
#include "store/stamp.h"
#include "sys/clock.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define NOTICES_MAX (64 * KIB)

static int keeper_socket(const struct store *store, bool claim)
{
    struct stat root;
    TRY(sys_result(fstat(store->root, &root)));
    struct host host = host_self();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ckptsafe-%x-%u-%llx-%llx-%llx",
             host.space, geteuid(), (unsigned long long)root.st_dev,
             (unsigned long long)root.st_ino,
             (unsigned long long)hash64(store->path, strlen(store->path)));
    AUTO_CLOSE int fd = sys_result(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    TRY(fd);
    const struct sockaddr *name = (const struct sockaddr *)&address;
    TRY(sys_result(claim ? bind(fd, name, sizeof address) : connect(fd, name, sizeof address)));
    return TAKE(fd, -1);
}

int keeper_claim(const struct store *store)
{
    return keeper_socket(store, true);
}

bool keeper_running(const struct store *store)
{
    AUTO_CLOSE int fd = keeper_socket(store, false);
    return fd >= 0;
}

uint64_t keeper_notices_end(const struct store *store)
{
    struct stamp stamp;
    stamp_at(store->root, FILE_NOTICES, &stamp);
    return stamp.size;
}

void notices_post(const struct store *store, const char *text)
{
    AUTO_BUF struct buf record = {0};
    record_begin(&record, "notice");
    record_put_number(&record, "time", clock_wall());
    record_put_text(&record, "text", text);
    record_end(&record);
    int restart = keeper_notices_end(store) > NOTICES_MAX ? O_TRUNC : 0;
    AUTO_CLOSE int fd =
        store_open_file(store, store->root, FILE_NOTICES, O_CREAT | O_APPEND | restart);
    if (fd >= 0 && !record.error)
        file_write_all(fd, record.data, record.length);
}

void notices_read(const struct store *store, uint64_t *offset,
                  void (*show)(const char *text, int64_t time, void *context), void *context)
{
    struct stat status;
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int fd = file_open_regular(store->root, FILE_NOTICES, &status);
    if (fd < 0)
        return;
    if ((uint64_t)status.st_size < *offset)
        *offset = 0;
    file_load_fd(fd, *offset, 2 * NOTICES_MAX, &text);
    struct record_reader reader = {.text = text.data, .length = text.length};
    for (struct record record; record_next(&reader, &record);)
        if (record_text(&record, "text"))
            show(record_text(&record, "text"), record_number(&record, "time"), context);
    *offset += reader.offset;
}

bool recovery_may_be_due(const struct store *store)
{
    /* The logs first: a fold makes the marker before it removes them. */
    AUTO_STRINGS strings logs = {0};
    store_list(store, FOLDER_LOGS, &logs);
    struct host here = logs.count ? host_self() : (struct host){0};
    VEC_EACH (name, &logs) {
        struct process writer;
        if (writer_id_parse(*name, &writer) &&
            (!host_equal(writer.host, here) || !process_alive(&writer)))
            return true;
    }
    return file_exists_at(store->root, FILE_UNRECOVERED);
}
