/* Removing from the store what no version and no writer needs, and second copies of live files. */
#pragma once

#include "upkeep/packing_turn.h"

/* -ENOSPC or -EDQUOT if some of it has to wait for room. What needs none has gone by then. */
int garbage_collect(struct turn *turn);
/* The same where only the packs can be news. It merges small ones. */
int garbage_collect_after_packing(struct turn *turn);

/* Has history keep live files by hard links to them, in place of copies of its own, until about
 * `bytes` are saved. Files that were saved from version `before` on are spared, and without
 * `loose_too` so are those that are not packed. Returns how many it has linked. Their copies go
 * with the next garbage_collect(), and are made again when there is room to pack. */
int garbage_share_live(struct turn *turn, uint64_t bytes, uint32_t before, bool loose_too);

/* Takes out of the sorted `contents` those that are kept by such a link. */
int garbage_leave_out_shared(struct history *history, hashes *contents);
