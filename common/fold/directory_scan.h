/* Looks through the checkpoint directory for what history does not know. It reads no content. */
#pragma once

#include "fold/logs.h"

struct directory_scan {
    strings paths;  /* that are new, changed or missing */
    strings staged; /* staged files, whoever's they are */
};

int directory_scan_make(struct history *history, bool missing_too, struct directory_scan *scanned);
/* Whether a directory without a store has anything that a scan would take in. */
bool directory_has_checkpoints(const char *dir);
void directory_scan_free(struct directory_scan *scanned);
#define AUTO_DIRECTORY_SCAN CLEANUP(directory_scan_free)

/* Removes the staged files that no log speaks of and no live process owns: those of a rollback that
 * was killed, or of a save whose first record a power cut took. */
void remove_stray_staged_files(struct history *history, const struct directory_scan *scanned,
                               const struct logs *logs);
