#include "upkeep/spent_copies.h"

#include "fold/evidence/experiment_index.h"
#include "spool/copies.h"

static bool is_spent(struct history *history, const strings *copies, const struct entry *entry)
{
    struct content_place place;
    return entry && entry->type == ENTRY_FILE &&
           strings_have(copies, hash_text(entry->hash).text) &&
           objects_locate(history->objects, entry->hash, &place) == 0 && !place.loose;
}

void spent_copies_remove(struct history *history, bool more_saves)
{
    AUTO_STRINGS strings copies = {0};
    if (spool_copies_list(&copies) < 0 || !copies.count || objects_refresh(history->objects) < 0)
        return;
    VEC_EACH (version, &history->versions)
        for (size_t i = 0; *version && i < (*version)->changes.count; i++) {
            const struct entry *entry = (*version)->changes.items[i];
            if (!is_spent(history, &copies, entry))
                continue;
            const struct entry *previous = experiment_previous_of_role(history, entry);
            if (!more_saves)
                spool_copy_remove(entry->hash);
            else if (is_spent(history, &copies, previous) &&
                     !hash_equal(previous->hash, entry->hash))
                spool_copy_remove(previous->hash);
        }
}
