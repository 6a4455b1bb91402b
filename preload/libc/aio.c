/* POSIX aio, whose threads write and sync by ways that reach no wrapper. We learn of a write when
 * it is asked for, and of how a request has ended when the program does. */
#include "preload/libc/wrapper.h"
#include "preload/write_handler.h"

#include <aio.h>

#define OPERATION_BITS 127 /* glibc marks the requests of the 64-bit calls above these */

static void before_write(const struct aiocb *request)
{
    if (file_table_follows_writes(request->aio_fildes))
        write_handler_before_other(request->aio_fildes);
}

/* glibc notes the operation in each request, with codes after LIO_NOP for the syncs. */
static void after_request(const struct aiocb *request, int error)
{
    int fd = request->aio_fildes, operation = request->aio_lio_opcode & OPERATION_BITS;
    if (error == EINPROGRESS || !file_table_follows_writes(fd))
        return;
    if (operation == LIO_WRITE)
        write_handler_after_async(fd, (const void *)request->aio_buf, -error);
    else if (operation > LIO_NOP && error != ECANCELED)
        write_handler_synced(fd, -error);
}

WRAP(int, aio_write64, (struct aiocb * request))
{
    before_write(request);
    return NEXT(aio_write64)(request);
}

WRAP(int, lio_listio64, (int mode, struct aiocb *const list[], int count, struct sigevent *event))
{
    for (int i = 0; i < count; i++)
        if (list[i] && (list[i]->aio_lio_opcode & OPERATION_BITS) == LIO_WRITE)
            before_write(list[i]);
    return NEXT_SINCE(__typeof__(&wrap_lio_listio64), "lio_listio64", "GLIBC_2.4")(mode, list,
                                                                                   count, event);
}

WRAP(int, aio_error64, (const struct aiocb *request))
{
    int error = NEXT(aio_error64)(request);
    after_request(request, error);
    return error;
}

WRAP(ssize_t, aio_return64, (struct aiocb * request))
{
    wrap_aio_error64(request);
    return NEXT(aio_return64)(request);
}

// clang-format off
ALIAS(int, aio_write, (struct aiocb *request), wrap_aio_write64(request));
ALIAS(int, lio_listio, (int mode, struct aiocb *const list[], int count, struct sigevent *event), wrap_lio_listio64(mode, list, count, event));
ALIAS(int, aio_error, (const struct aiocb *request), wrap_aio_error64(request));
ALIAS(ssize_t, aio_return, (struct aiocb *request), wrap_aio_return64(request));
// clang-format on
