/* Where training stood at a version: from a key in one of its files, else from a name. */
#pragma once

#include "ledger/record_writing.h"

/* With `newest_only`, the files are of several checkpoints, and the latest is meant. */
struct progress label_changes(struct history *history, const changes *list, bool newest_only);
