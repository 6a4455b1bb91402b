/* A spool that is lost under a program that goes on: its disk has failed, or it has been deleted.
 * The program tells its stores, so that history and other hosts no longer wait for what was in it.
 * For use inside a guard, with no spool locked. */
#pragma once

#include "spool/spool.h"

/* After an error, or before bytes from the spool are trusted: whether its disk has failed. It is
 * then said, and a process that has used the spool never does so again. */
bool lost_spool_has_failed(void);
/* Before the spool is given anything: whether it is still the one that this process has used. */
void lost_spool_check_for_deletion(struct spool *spool);
/* How often this process has found either. */
unsigned lost_spool_count(void);
void lost_spool_after_fork(void);
