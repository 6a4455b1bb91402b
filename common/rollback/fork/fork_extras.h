/* What a fork takes along besides its history: the stored settings but for the remote, what the
 * store has learned of names, and small unprotected files, such as a run's arguments or vocabulary.
 * Those are copied as they are now, which is how a rollback leaves them too.
 *
 * `tree` is that of the fork's live files, and `path` the name that the fork is to get. */
#pragma once

#include "ledger/tree.h"
#include "rollback/fork/fork.h"

int fork_extras_copy(struct fork_request *request, const struct history *fork,
                     const struct tree *tree, const char *path);
/* Of what was left out, and of what may lead a resume back to the original. */
void fork_extras_warn(const struct fork_request *request, const struct history *fork,
                      const struct tree *tree, const char *path);
