#include "preload/new_places.h"

#include "preload/folder_cache.h"
#include "preload/other_files.h"
#include "preload/spool/spool_waits.h"
#include "save/step_shapes.h"

static bool has_drained(const char *dir)
{
    return spool_waits_for_directory(dir) == 0;
}

bool new_place_has_moved(struct place *place, bool is_folder)
{
    if (!place->allowed || place->has_store || !(is_folder || place->name == NAME_CHECKPOINT) ||
        !step_shapes_consider(place->path, is_folder, has_drained))
        return false;
    other_files_were_taken_in();
    folder_cache_forget();
    place_free(place);
    return true;
}
