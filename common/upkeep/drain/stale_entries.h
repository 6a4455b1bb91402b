/* Entries that must not take effect (S5 of spool/spool.h), and where their files go instead: to the
 * spool's stale/, for a week. */
#pragma once

#include "upkeep/drain/turn.h"

/* Another host has given the spool up, the store has gone, or the directory has newer work. */
#define STALE_RUN (-EIDRM)
/* While its owner or other hosts are at work, a later save has overtaken this one alone. */
#define STALE_ENTRY (-ECANCELED)

/* 0, one of those, -EBADMSG if it follows a gap in the queue, or an error. */
int stale_entry_check(const struct drain_turn *turn);
/* Whether a later entry moves what this one leaves at its target. 1 or 0. */
int stale_entry_is_moved_later(const struct drain_turn *turn);
/* The same for all that a dead owner has left in the directory, so that no part of it lands among
 * newer files. */
int stale_entries_check_all(const struct drain_turn *turn);

/* Each takes entries out of the spool, and tells `why`. The second takes the turn's entry and all
 * that its owner has after it in that directory. */
int stale_entry_set_aside(struct drain_turn *turn, const char *why);
int stale_entries_set_aside(struct drain_turn *turn, const char *why);
void stale_files_expire(const struct spool *spool);
