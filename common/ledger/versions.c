#include "ledger/versions.h"

const char *const VERSION_KINDS[] = {"save", "adopt", "delete", "rollback", "recovery"};
const char *const ENTRY_TYPES[] = {"gone", "file", "symlink", "folder"};

bool history_awaits_recovery(const struct history *history)
{
    VEC_EACH (flagged, &history->flagged_groups)
        if (flagged_group_is_broken(*flagged))
            return true;
    return history->rescues.count || history->intent.open;
}

struct entry *track_at(const struct track *track, uint32_t version)
{
    size_t low = 0, high = track ? track->entries.count : 0;
    while (low < high) {
        size_t middle = version == UINT32_MAX ? high - 1 : (low + high) / 2;
        if (track->entries.items[middle]->version <= version)
            low = middle + 1;
        else
            high = middle;
    }
    return low && track->entries.items[low - 1]->type != ENTRY_GONE ? track->entries.items[low - 1]
                                                                    : NULL;
}

const struct role *track_role(struct history *history, struct track *track)
{
    if (!track->role.name && (role_of(track->path, &track->role) < 0 ||
                              arena_adopt(&history->arena, track->role.name) < 0))
        track->role.name = (char *)track->path;
    return &track->role;
}

bool entry_same_content(const struct entry *a, const struct entry *b)
{
    if (!a || !b || a->type != b->type)
        return a == b;
    return a->type == ENTRY_FILE ? hash_equal(a->hash, b->hash)
                                 : a->type != ENTRY_SYMLINK || str_equal(a->link, b->link);
}

uint64_t entry_digest(const char *path, const struct entry *entry)
{
    if (!entry || entry->type == ENTRY_GONE)
        return 0;
    uint64_t content = entry->type == ENTRY_FILE      ? hash64(&entry->hash, sizeof entry->hash)
                       : entry->type == ENTRY_SYMLINK ? hash64(entry->link, strlen(entry->link))
                                                      : 1;
    return (hash64(path, strlen(path)) | 1) * content;
}
