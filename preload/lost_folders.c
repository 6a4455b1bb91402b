#include "preload/lost_folders.h"

#include "store/log/writer_id.h"
#include "store/log/writer_log.h"
#include "store/space/removed_dirs.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "sys/text.h"

static bool has_live_writer(const char *removed)
{
    AUTO_STRINGS strings logs = {0};
    AUTO_FREE char *folder = str_format("%s/" STORE_NAME "/" FOLDER_LOGS, removed);
    if (folder)
        dir_list_at(AT_FDCWD, folder, &logs);
    VEC_EACH (name, &logs) {
        struct process writer;
        if (writer_id_parse(*name, &writer) && host_equal(writer.host, host_self()) &&
            process_alive(&writer))
            return true;
    }
    return false;
}

static bool stages_for(const char *name, const char *target)
{
    const char *inner = name;
    size_t length = folder_staged_for(&inner);
    return folder_classify(name, strlen(name)) == FOLDER_TEMP ||
           (length == strlen(target) && memcmp(inner, target, length) == 0);
}

void lost_folder_warn(const struct place *folder)
{
    AUTO_FREE char *removed = folder->allowed ? removed_dir_find(folder->path) : NULL;
    AUTO_FREE char *parent = removed ? path_folder(folder->path) : NULL;
    AUTO_STRINGS strings names = {0};
    if (!parent || writer_log_exists_in(folder->path) || has_live_writer(removed))
        return;
    dir_list_at(AT_FDCWD, parent, &names);
    VEC_EACH (name, &names) {
        AUTO_FREE char *inside = str_format("%s/%s/.", parent, *name);
        if (!stages_for(*name, path_base(folder->path)) || !inside ||
            !file_exists_at(AT_FDCWD, inside))
            continue;
        AUTO_BUF struct buf quoted = {0};
        text_quote(&quoted, folder->path);
        notice_once(folder->path,
                    "a run removed '%s', and ended before it renamed '%s'. Rename that if it is "
                    "whole, or go back with: mkdir %s && ckptsafe -C %s rollback latest",
                    folder->path, *name, buf_text(&quoted), buf_text(&quoted));
        return;
    }
}
