#include "store/staged_names.h"

#include "store/names.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/hash/hash.h"
#include "sys/path.h"
#include "sys/text.h"

#include <stdio.h>

static struct short_text ending_for(const char *target)
{
    struct short_text ending;
    const char *name = path_base(target);
    snprintf(ending.text, sizeof ending.text, ".%016llx",
             (unsigned long long)hash64(name, strlen(name)));
    return ending;
}

char *staged_name_for(const char *target, const struct event_tag *tag)
{
    return str_format("%.*s" STAGED_PREFIX "%s%s", (int)(path_base(target) - target), target,
                      tag->text, ending_for(target).text);
}

bool staged_name_is_anothers(int folder, const char *name)
{
    struct process writer;
    if (!str_starts(name, STAGED_PREFIX) || !writer_id_parse(name + strlen(STAGED_PREFIX), &writer))
        return false;
    struct host here = host_self();
    if (host_equal(writer.host, here))
        return writer.pid != (uint32_t)getpid() && process_alive(&writer);
    return writer.host.boot == here.boot || !disk_is_local(folder);
}

char *staged_name_find_anothers(const char *target)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *path = path_folder(target);
    if (path)
        dir_list_prefixed_at(AT_FDCWD, path, STAGED_PREFIX, &names);
    AUTO_CLOSE int folder = names.count ? dir_open_at(AT_FDCWD, path) : -1;
    VEC_EACH (name, &names)
        if (str_ends(*name, ending_for(target).text) && staged_name_is_anothers(folder, *name))
            return path_join(path, *name);
    return NULL;
}
