#include "fold/stored_set.h"

#include "store/config.h"
#include "store/place.h"
#include "store/word_lists.h"

bool stored_set_counts(const struct history *history, const char *glob)
{
    VEC_EACH (track, &history->tracks)
        VEC_EACH (entry, &(*track)->entries)
            if ((*entry)->act_summary.process && globs_match(glob, (*track)->path))
                return true;
    return place_classify(glob) == NAME_CHECKPOINT;
}

const char *stored_set(struct history *history)
{
    AUTO_CONFIG struct config config = config_load(&history->store);
    AUTO_BUF struct buf globs = {0};
    char glob[256];
    for (const char *list = config.parsed.set; list_next(&list, glob, sizeof glob);)
        if (stored_set_counts(history, glob))
            buf_printf(&globs, "%s%s", globs.length ? ":" : "", glob);
    if (!globs.length || globs.error)
        return NULL;
    if (!history->stored_set || !str_equal(history->stored_set, globs.data))
        history->stored_set = arena_text(&history->arena, globs.data);
    return history->stored_set;
}
