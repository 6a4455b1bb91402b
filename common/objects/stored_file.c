#include "objects/stored_file.h"

#include "sys/file.h"

static int result_of_open(int fd)
{
    return fd == -EINVAL || fd == -ELOOP || fd == -ENXIO ? -EBADMSG : fd;
}

int stored_file_open(int dir, const char *name)
{
    return result_of_open(file_open_regular(dir, name, NULL));
}

int stored_pack_open(int dir, const char *name)
{
    return result_of_open(file_open_lasting(dir, name, NULL));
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
