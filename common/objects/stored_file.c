#include "objects/stored_file.h"

#include "sys/file.h"

int stored_file_open(int dir, const char *name)
{
    int fd = file_open_regular(dir, name, NULL);
    return fd == -EINVAL || fd == -ELOOP || fd == -ENXIO ? -EBADMSG : fd;
}

int stored_file_read(int fd, void *bytes, size_t length, uint64_t offset)
{
    int result = file_read_exact(fd, bytes, length, offset);
    return result == -ENODATA ? -EBADMSG : result;
}

static int severity(int error)
{
    return !error ? 0 : error == -ENOENT ? 1 : error == -EACCES ? 2 : error == -EBADMSG ? 3 : 4;
}

int error_to_report(int a, int b)
{
    return severity(b) > severity(a) ? b : a;
}
