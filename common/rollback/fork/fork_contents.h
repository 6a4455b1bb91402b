/* Gives a fork's store the contents that its versions need, and no others.
 *
 * A pack is reflinked, else hard-linked, else copied. A link is safe because a pack is replaced and
 * never rewritten, and gets holes only while it has one name. A loose copy may be a live file under
 * another name, so it is never linked. */
#pragma once

#include "rollback/fork/fork.h"

/* `held` says that we have the original's packing lease, without which nothing is linked. An
 * earlier version that cannot be read is pruned in the fork, with a warning. If the newest cannot,
 * that is the error, and `*failed_path` names the file. */
int fork_contents_bring(struct fork_request *request, bool held, struct history *fork,
                        const char **failed_path);
