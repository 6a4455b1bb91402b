/* The keeper: one for each store, host and user, started by the shim. It reports its host's writers
 * alive or dead, folds their logs, judges each new version at once, and has a child do the slow
 * work (keeper_child.h). It ends when its writers have ended or are idle, or its store has gone.
 * Nothing is lost without it. */
#pragma once

#include "store/store.h"

/* Returns when the keeper has ended, or at once if the store has one. A process may call it only
 * once, and should then exit: it leaves a thread behind, which does nothing more. */
void keeper_serve(const struct store *store);
