/* Checks the files of STORE/packs/ themselves, whatever contents they hold. */
#pragma once

#include "objects/objects.h"

/* Reads every pack, and lists the files of STORE/packs/ that are damaged or are no packs. Packs
 * that are not ours to read are passed over. Without `repair` it needs no lease. With it, each of
 * those files is replaced by what is intact in it: that heals no content, which objects_pack() does
 * from a loose copy, and harms none. `keep` is as for objects_collect(), to excuse the holes that
 * it may have made; or NULL. */
int objects_audit(struct objects *objects, const hashes *keep, bool repair, strings *damaged,
                  const struct pace *pace);
