/* Looks through the checkpoint directory for what history does not know. It reads no content. */
#pragma once

#include "fold/logs.h"

struct survey {
    strings paths;  /* that are new, changed or missing */
    strings staged; /* staged files, whoever's they are */
};

int survey_directory(struct history *history, bool missing_too, struct survey *survey);
/* Whether a directory without a store has anything that a survey would take in. */
bool survey_finds_checkpoints(const char *dir);
void survey_free(struct survey *survey);
#define AUTO_SURVEY CLEANUP(survey_free)

/* Removes the staged files that no log speaks of and no live process owns: those of a rollback that
 * was killed, or of a save whose first record a power cut took. */
void survey_clear_strays(struct history *history, const struct survey *survey,
                         const struct logs *logs);
