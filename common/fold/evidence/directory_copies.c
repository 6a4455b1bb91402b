#include "fold/evidence/directory_copies.h"

#include "fold/live_files.h"

static void keep_if_earlier(struct first_save *first, const char *path, const struct stamp *stamp)
{
    bool earlier = !first->path || stamp->mtime < first->stamp.mtime ||
                   (stamp->mtime == first->stamp.mtime && strcmp(path, first->path) < 0);
    if (S_ISREG(stamp->mode) && earlier)
        *first = (struct first_save){path, *stamp};
}

struct first_save first_save_of(const struct history *history, const struct logs *logs)
{
    struct first_save first = {0};
    for (uint32_t number = 1; !first.path && number <= history_count(history); number++) {
        const struct version *version = history_version(history, number);
        for (size_t i = 0; version && version->run && i < version->changes.count; i++)
            keep_if_earlier(&first, version->changes.items[i]->track->path,
                            &version->changes.items[i]->stamp);
    }
    if (first.path)
        return first;
    EACH_LOGGED (logged, logs)
        if (logged->event.kind == EVENT_SAVE && logged->event.state == EVENT_DONE)
            keep_if_earlier(&first, logged->event.path, &logged->event.after);
    return first;
}

bool first_saves_match(const struct first_save *a, const struct first_save *b)
{
    return a->path && b->path && str_equal(a->path, b->path) && a->stamp.inode == b->stamp.inode &&
           a->stamp.mtime == b->stamp.mtime;
}

static bool is_live(const struct history *history, const char *path, const struct stamp *saved)
{
    struct stamp live;
    return S_ISREG(saved->mode) && live_stamp(history, path, &live) == 0 &&
           live.inode == saved->inode;
}

bool holds_original_files(const struct history *history, const struct logs *logs)
{
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        if (entry && is_live(history, (*track)->path, &entry->stamp))
            return true;
    }
    EACH_LOGGED (logged, logs)
        if (is_live(history, logged->event.path, &logged->event.after))
            return true;
    return false;
}
