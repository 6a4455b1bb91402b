#include "save/early_pointers.h"

#include "save/name_changes.h"
#include "store/log/event.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/peek.h"

#define POINTER_SIZE_MAX (4 * KIB)
#define NAMES_MAX 1000

bool file_reads_as_pointer(const char *path)
{
    AUTO_BUF struct buf text = {0};
    AUTO_PEEK struct peek file = peek_open(path);
    if (file.fd < 0 || file_load_fd(file.fd, 0, POINTER_SIZE_MAX, &text) < 0 || !text.length)
        return false;
    const char *start = buf_text(&text), *after_line = strchrnul(start, '\n');
    bool is_object = *start == '{' && !strstr(start, "\n{");
    return strlen(start) == text.length && strpbrk(start, "0123456789") &&
           (is_object || strlen(after_line) <= 1);
}

void early_pointers_take_in(const char *dir, int64_t since, int64_t until)
{
    AUTO_STRINGS strings names = {0};
    dir_list_at(AT_FDCWD, dir, &names);
    for (size_t i = 0; i < MIN(names.count, NAMES_MAX); i++) {
        AUTO_FREE char *path = path_join(dir, names.items[i]);
        AUTO_PLACE struct place place = {0};
        struct stamp stamp;
        if (!path || stamp_at(AT_FDCWD, path, &stamp) < 0 || stamp.mtime < since ||
            stamp.mtime > until || place_find(AT_FDCWD, path, 0, &place) < 0)
            continue;
        if (S_ISLNK(stamp.mode))
            name_change_record_symlink(&place);
        else if (S_ISREG(stamp.mode) && place.name != NAME_CHECKPOINT &&
                 file_reads_as_pointer(path))
            name_change_record(&place, EVENT_MINOR);
    }
}
