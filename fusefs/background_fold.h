/* The keeper's work, where no keeper does it: one thread records the saves that have ended. It has
 * a handle of its own on the history, and readers learn of its work from the ledger, as they do of
 * anyone's. So no request waits for it, or for whoever else holds the lease. */
#pragma once

/* After the last fork. `dir` must last. */
int background_fold_start(const char *dir);
/* Lets a fold end, so that no other host has to wait for its lease to lapse. */
void background_fold_stop(void);
/* Someone is looking, so it folds soon, though no log may have changed. */
void background_fold_prompt(void);
/* Someone needs to know which versions are sound, so it judges those that nobody has. */
void background_fold_judge(void);
