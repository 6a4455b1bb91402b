#include "report/output_file.h"

#include "store/log/writer_id.h"
#include "store/names.h"
#include "sys/containers/buf.h"
#include "sys/file.h"
#include "sys/path.h"

#include <stdio.h>

int output_file_write(const char *path, mode_t mode, int (*fill)(int fd, void *context),
                      void *context)
{
    AUTO_FREE char *above = path_folder(path);
    AUTO_FREE char *staged =
        str_format(STAGED_PREFIX "%s", event_tag(writer_id_new().text, 1).text);
    if (!above || !staged)
        return -ENOMEM;
    AUTO_CLOSE int folder = file_open_at(AT_FDCWD, above, O_RDONLY | O_DIRECTORY, 0);
    TRY(folder);
    AUTO_CLOSE int fd = file_open_at(folder, staged, O_WRONLY | O_CREAT | O_EXCL, mode);
    TRY(fd);
    int result = fill(fd, context);
    if (result == 0)
        result = sys_result(renameat(folder, staged, folder, path_base(path)));
    if (result < 0)
        unlinkat(folder, staged, 0);
    return result < 0 ? result : file_sync(folder);
}
