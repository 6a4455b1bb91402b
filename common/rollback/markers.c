#include "rollback/markers.h"

#include "store/names.h"

static bool changes(const struct rollback_plan *plan, const char *name, size_t length)
{
    VEC_EACH (step, &plan->steps) {
        const char *path = step->track->path;
        if (strncmp(path, name, length) == 0 && strchr("/.", path[length]))
            return true;
    }
    return false;
}

void markers_clear(const struct history *history, const struct rollback_plan *plan)
{
    AUTO_STRINGS strings names = {0};
    dir_list_at(history->store.dir, ".", &names);
    VEC_EACH (name, &names) {
        size_t length = name_marks_as_unfinished(*name);
        struct stamp stamp;
        if (length && changes(plan, *name, length) &&
            stamp_at(history->store.dir, *name, &stamp) == 0 && S_ISREG(stamp.mode) && !stamp.size)
            unlinkat(history->store.dir, *name, 0);
    }
}
