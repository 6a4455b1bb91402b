/* Files that have drained, and stay in the spool's copies/ under their hashes, so that history need
 * not read them back over the network. Nothing depends on one: it may go at any moment, and it may
 * be damaged. They give way to any save, and last only while a keeper wants them. */
#pragma once

#include "spool/spool.h"

/* Takes the file of an entry that has drained out of files/. */
void spool_copy_keep(const struct spool *spool, const struct spool_entry *entry);
/* Removes copies, the oldest first, until that has freed `bytes`. Returns whether any went. */
bool spool_copies_give_way(const struct spool *spool, uint64_t bytes);
/* Removes those that are of no more use. Returns whether the drainer should stay to look again. */
bool spool_copies_sweep(const struct spool *spool);

/* The readers' end, for the spool that is set. Without one, these make no system call. */

/* A keeper says whether it may come to read any. Its exit says that it will not. */
void spool_copies_want(bool wanted);
/* For a caller that checks what it reads. */
int spool_copy_open(struct hash hash);
/* -EBADMSG unless its bytes fit the hash. A thread reads an unchanged copy once for that. */
int spool_copy_open_intact(struct hash hash);
/* Their names, sorted. Each is a hash_text(). */
int spool_copies_list(strings *names);
void spool_copy_remove(struct hash hash);
