#include "spool/placeholders.h"

#include "store/names.h"
#include "store/staged_names.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/path.h"

#include <stdio.h>

#define OPENING "ckptsafe: this file is in a spool, as "
#define TEXT_MAX (sizeof OPENING + sizeof(struct event_tag))
#define RIVALS_MAX 256

int placeholder_write(int fd, const struct event_tag *tag)
{
    char text[TEXT_MAX];
    TRY(file_write_exact(fd, text, snprintf(text, sizeof text, OPENING "%s", tag->text), 0));
    return file_sync(fd); /* or a power cut could leave an empty file that nobody knows for ours */
}

/* Whether the file is a placeholder; with `tag`, that one. Only trouble is an error. */
static int holds_tag(int dir, const char *name, const struct stamp *stamp,
                     const struct event_tag *tag)
{
    char text[TEXT_MAX] = "";
    if (!S_ISREG(stamp->mode) || stamp->size <= strlen(OPENING) + HOST_KEY_LENGTH ||
        stamp->size >= strlen(OPENING) + sizeof tag->text)
        return false;
    AUTO_CLOSE int fd = file_open_regular(dir, name, NULL);
    int result = fd < 0 ? fd : file_read_exact(fd, text, stamp->size, 0);
    if (result < 0)
        return error_is_trouble(result) ? result : false;
    return str_starts(text, OPENING) && (!tag || str_equal(text + strlen(OPENING), tag->text));
}

bool placeholder_is_at(int dir, const char *name, const struct stamp *stamp)
{
    return holds_tag(dir, name, stamp, NULL) > 0;
}

static bool may_be_target(const char *name)
{
    enum name_class class = name_classify(name);
    return class > NAME_TEMP && class != NAME_SIDECAR && !str_ends(name, ".json");
}

static int list_folder(const char *temp, strings *names)
{
    AUTO_FREE char *path = path_folder(temp);
    AUTO_CLOSE int folder = path ? dir_open_at(AT_FDCWD, path) : -ENOMEM;
    TRY(folder);
    TRY(dir_list_at(folder, ".", names));
    return TAKE(folder, -1);
}

int placeholder_keep_rivals(const char *temp, const struct event_tag *tag)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = list_folder(temp, &names);
    size_t count = 0;
    TRY(folder);
    VEC_EACH (name, &names)
        count += may_be_target(*name);
    if (count > RIVALS_MAX)
        return -E2BIG;
    VEC_EACH (name, &names) {
        struct stamp stamp;
        if (!may_be_target(*name))
            continue;
        TRY(stamp_at(folder, *name, &stamp));
        if (!stamp.mode || S_ISDIR(stamp.mode) || placeholder_is_at(folder, *name, &stamp))
            continue;
        AUTO_FREE char *second = staged_name_for(*name, tag);
        int result = second ? sys_result(linkat(folder, *name, folder, second, 0)) : -ENOMEM;
        TRY(result == -ENOENT ? 0 : result);
    }
    return count && disk_of(folder).reach < SYNC_REACHES_EARLIER ? file_sync(folder) : 0;
}

static int take_name_back(int folder, const char *name, const struct event_tag *tag)
{
    AUTO_FREE char *second = staged_name_for(name, tag);
    int result = second ? sys_result(renameat(folder, second, folder, name)) : -ENOMEM;
    if (result == -ENOENT) { /* the name was free, or another process has just done this */
        struct stamp stamp;
        TRY(stamp_at(folder, name, &stamp));
        if ((result = holds_tag(folder, name, &stamp, tag)) > 0)
            result = sys_result(unlinkat(folder, name, 0));
    }
    TRY(result == -ENOENT ? 0 : result);
    return file_sync(folder);
}

int placeholder_undo(const char *temp, const struct event_tag *tag, struct placeholder_fate *fate)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *prefix = str_format(STAGED_PREFIX "%s.", tag->text);
    AUTO_CLOSE int folder = prefix ? list_folder(temp, &names) : -ENOMEM;
    *fate = (struct placeholder_fate){0};
    if (folder < 0)
        return folder == -ENOENT ? 0 : folder;
    for (size_t i = 0; !fate->path && i < names.count; i++) {
        const char *name = names.items[i];
        struct stamp stamp;
        if (name_is_ours(name))
            continue;
        TRY(stamp_at(folder, name, &stamp));
        int found = holds_tag(folder, name, &stamp, tag);
        TRY(found);
        if (!found)
            continue;
        fate->mode = stamp.mode;
        if (!(fate->path = str_format("%.*s%s", (int)(path_base(temp) - temp), temp, name)))
            return -ENOMEM;
        if (!str_equal(name, path_base(temp)))
            TRY(take_name_back(folder, name, tag));
    }
    VEC_EACH (name, &names)
        if (str_starts(*name, prefix))
            unlinkat(folder, *name, 0);
    return 0;
}
