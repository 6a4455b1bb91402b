/* Files whose optimizer state has been dropped. Their entries still say what was saved, but history
 * no longer has those bytes, and nothing may pass for them.
 *
 * Of a file that held only such state, nothing is left. Of one that held weights too, history has
 * the `rest`: a content of the same size, with zeros where the optimizer's tensors were. */
#pragma once

#include "formats/contents.h"
#include "ledger/versions.h"

static inline bool entry_lacks_optimizer(const struct entry *entry)
{
    return entry && entry->optimizer >= OPTIMIZER_CUT_OUT;
}

/* The content that history keeps for the entry, or NULL. */
static inline const struct hash *entry_stored_content(const struct entry *entry)
{
    return entry->type != ENTRY_FILE || entry->optimizer == OPTIMIZER_FILE_GONE ? NULL
           : entry->optimizer == OPTIMIZER_CUT_OUT                              ? &entry->rest
                                                                                : &entry->hash;
}

/* About how many of its bytes that content holds. */
uint64_t entry_stored_size(const struct entry *entry);
/* Takes the tensors that the entry's file has lost out of a listing of it. */
void entry_unlist_dropped(const struct entry *entry, struct contents *contents);
/* Sets `lacks_optimizer` of every version. Their experiments must be known. */
void history_mark_dropped(struct history *history);
/* Words the refusal to serve the entry as a part of this version (problem.h). */
int entry_refuse_dropped(const struct entry *entry, uint32_t version, struct buf *why);
