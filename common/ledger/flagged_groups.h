/* The groups that were judged broken or doubtful, as the ledger's records tell. One is open until
 * recovery has dealt with it, or something else has taken the place of its files. Torn files under
 * a number of their own would still be there to be loaded, so a successor does not end those. */
#pragma once

#include "ledger/versions.h"

int flagged_groups_read_group(struct history *history, const struct record *record);
int flagged_groups_read_member(struct history *history, const struct record *record);
int flagged_groups_read_settled(struct history *history, const struct record *record);
/* Ends those that the new entry supersedes. */
int flagged_groups_note_entry(struct history *history, struct entry *entry);
/* In a ledger that has no groups, an incomplete version is one, and the next of its experiment ends
 * it. */
int flagged_groups_infer(struct history *history, const struct record *record,
                         struct version *version);

/* Whether a file of this track is of the same series as the group. */
bool flagged_group_has_role(struct history *history, const struct flagged_group *flagged,
                            struct track *track);
