/* libfuse can ask for FUSE_DIRECT_IO_ALLOW_MMAP only from 3.17 on, which few machines have. From
 * 3.14 on it lets us carry its messages, so the flag is added to its answer to INIT here. */
#include "fusefs/direct_io.h"

#include "sys/base.h"

#include <dlfcn.h>
#include <linux/fuse.h>
#include <stdatomic.h>

#if defined(FUSE_INIT_EXT) && FUSE_VERSION >= FUSE_MAKE_VERSION(3, 14)

#define ALLOW_MMAP (1U << 4) /* in flags2; older headers lack it */

/* `offered` lasts from INIT to its answer, which is the next message that is sent. */
static _Atomic bool offered, agreed;

static ssize_t receive_request(int fd, void *bytes, size_t room, void *unused)
{
    (void)unused;
    ssize_t length = read(fd, bytes, room);
    const struct {
        struct fuse_in_header header;
        struct fuse_init_in init;
    } *request = bytes;
    if (length >= (ssize_t)sizeof *request && request->header.opcode == FUSE_INIT)
        offered = (request->init.flags & FUSE_INIT_EXT) && (request->init.flags2 & ALLOW_MMAP);
    return length;
}

static ssize_t send_answer(int fd, struct iovec *parts, int count, void *unused)
{
    (void)unused;
    if (offered && atomic_exchange(&offered, false) && count == 2 &&
        parts[1].iov_len == sizeof(struct fuse_init_out)) {
        struct fuse_init_out *init = parts[1].iov_base;
        init->flags |= FUSE_INIT_EXT;
        init->flags2 |= ALLOW_MMAP;
        agreed = true;
    }
    return writev(fd, parts, count);
}

void direct_io_negotiate(struct fuse_session *session)
{
    /* Looked up, so that the same program runs with an older library too. */
    int (*carry)(struct fuse_session *, const struct fuse_custom_io *, int) =
        dlvsym(RTLD_DEFAULT, "fuse_session_custom_io", "FUSE_3.0");
    int (*carry_317)(struct fuse_session *, const struct fuse_custom_io *, size_t, int) =
        dlsym(RTLD_DEFAULT, "fuse_session_custom_io_317");
    const struct fuse_custom_io io = {.read = receive_request, .writev = send_answer};
    if (carry_317)
        carry_317(session, &io, sizeof io, fuse_session_fd(session));
    else if (carry)
        carry(session, &io, fuse_session_fd(session));
}

bool direct_io_is_agreed(void)
{
    return agreed;
}

#else

void direct_io_negotiate(struct fuse_session *session)
{
    (void)session;
}

bool direct_io_is_agreed(void)
{
    return false;
}

#endif
