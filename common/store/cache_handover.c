#include "store/cache_handover.h"

#include "store/keeper_socket.h"
#include "store/log/recent_saves.h"

#include <poll.h>
#include <sys/socket.h>

#define PATIENCE_MS 2000

/* The inodes of files that were passed on after the server's clock had left their last write. */
static _Atomic uint64_t aged[127];

struct message {
    struct msghdr header;
    struct iovec text;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *prepare(struct message *message)
{
    *message = (struct message){.text = {&message->byte, 1}};
    message->header = (struct msghdr){.msg_iov = &message->text,
                                      .msg_iovlen = 1,
                                      .msg_control = message->control,
                                      .msg_controllen = sizeof message->control};
    return CMSG_FIRSTHDR(&message->header);
}

/* Anyone can take an abstract name. */
static bool is_own_user(int peer)
{
    struct ucred user;
    socklen_t length = sizeof user;
    return getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &user, &length) == 0 && user.uid == geteuid();
}

static int connect_to_keeper(const struct store *store)
{
    AUTO_CLOSE int peer = keeper_socket_open(store, SOCK_SEQPACKET | SOCK_NONBLOCK, false);
    return peer >= 0 && !is_own_user(peer) ? -EPERM : TAKE(peer, -1);
}

static bool is_readable(int peer)
{
    return poll(&(struct pollfd){.fd = peer, .events = POLLIN}, 1, PATIENCE_MS) > 0;
}

void cache_handover_begin(struct cache_handover *handover, int from_dir, const char *from,
                          const char *name)
{
    if (handover->begun)
        return;
    handover->writer = file_open_undelegated(from_dir, from, O_RDWR, 0);
    handover->begun = handover->writer >= 0;
    strncpy(handover->name.text, name, sizeof handover->name.text - 1);
}

/* The link and the rename have set the ctime, by the server's clock. */
static void note_age(int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) < 0)
        return;
    struct statx_timestamp changed = status.stx_ctime, written = status.stx_mtime;
    bool later = changed.tv_sec == written.tv_sec ? changed.tv_nsec > written.tv_nsec
                                                  : changed.tv_sec > written.tv_sec;
    aged[status.stx_ino % COUNT_OF(aged)] = later ? status.stx_ino : 0;
}

bool cache_handover_may_hide_change(const struct stamp *stamp)
{
    return !recent_saves_find(stamp, NULL) || aged[stamp->inode % COUNT_OF(aged)] != stamp->inode;
}

void cache_handover_send(const struct store *store, struct cache_handover *handover)
{
    if (!TAKE(handover->begun, false))
        return;
    AUTO_CLOSE int writer = handover->writer, peer = connect_to_keeper(store);
    AUTO_CLOSE int loose = peer < 0 ? peer : store_folder(store, FOLDER_LOOSE);
    AUTO_CLOSE int fd =
        loose < 0 ? loose : file_open_undelegated(loose, handover->name.text, O_RDWR, 0);
    note_age(writer);
    if (fd < 0)
        return;
    struct message message;
    struct cmsghdr *part = prepare(&message);
    part->cmsg_len = CMSG_LEN(sizeof fd);
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(part), &fd, sizeof fd);
    sendmsg(peer, &message.header, MSG_NOSIGNAL);
}

void cache_handover_recall(const char *dir)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_CLOSE int peer =
        store_open(dir, false, &store) == 0 && store.disk.nfs ? connect_to_keeper(&store) : -1;
    if (peer >= 0 && send(peer, "", 1, MSG_NOSIGNAL) == 1)
        is_readable(peer);
}

int cache_handover_listen(const struct store *store)
{
    AUTO_CLOSE int fd = keeper_socket_open(store, SOCK_SEQPACKET, true);
    TRY(fd);
    TRY(sys_result(listen(fd, SOMAXCONN)));
    return TAKE(fd, -1);
}

int cache_handover_receive(int peer)
{
    struct message message;
    const struct cmsghdr *part = prepare(&message);
    if (!is_own_user(peer) || !is_readable(peer) ||
        recvmsg(peer, &message.header, MSG_CMSG_CLOEXEC) <= 0)
        return -EPIPE;
    int fd = -ENOENT;
    if (message.header.msg_controllen && part->cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(part), sizeof fd);
    return fd;
}
