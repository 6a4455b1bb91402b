#include "store/keeper_socket.h"

#include "sys/process.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

int keeper_socket_open(const struct store *store, int type, bool claim)
{
    struct stat root;
    TRY(sys_result(fstat(store->root, &root)));
    struct host host = host_self();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ckptsafe-%x-%u-%llx-%llx-%llx",
             host.space, geteuid(), (unsigned long long)root.st_dev,
             (unsigned long long)root.st_ino,
             (unsigned long long)hash64(store->path, strlen(store->path)));
    AUTO_CLOSE int fd = sys_result(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
    TRY(fd);
    const struct sockaddr *name = (const struct sockaddr *)&address;
    TRY(sys_result(claim ? bind(fd, name, sizeof address) : connect(fd, name, sizeof address)));
    return TAKE(fd, -1);
}

int keeper_claim(const struct store *store)
{
    return keeper_socket_open(store, SOCK_DGRAM, true);
}

bool keeper_running(const struct store *store)
{
    AUTO_CLOSE int fd = keeper_socket_open(store, SOCK_DGRAM, false);
    return fd >= 0;
}
