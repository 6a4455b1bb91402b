/* Finding a live checkpoint that has gone bad, and the words that announce it. The keeper, a resume
 * and `run` all go by this. */
#pragma once

#include "ledger/history.h"
#include "ledger/last_good.h"

/* Judges the new versions, and finds the spikes. The caller holds no lease. */
int bad_checkpoints_judge(struct history *history, const struct pace *pace);
/* The same for a user who waits: with a meter, and with no work on versions that have a verdict. */
int bad_checkpoints_judge_in_view(struct history *history);
/* The same by the verdicts that there are. */
int bad_checkpoints_update(struct history *history);

/* If `version` is the newest of its experiment: the newest save that has been judged, of the live
 * one and those that it descends from. Otherwise NULL. */
const struct version *bad_checkpoints_live_at(const struct history *history,
                                              const struct version *version);

/* What is wrong with a suspect version, in words that follow its name, and the command that goes
 * back. Not escaped. */
void bad_checkpoint_put(struct buf *out, const struct history *history,
                        const struct version *version);

/* For the keeper: posts a notice for each live checkpoint after version `known` that has gone bad,
 * unless it has one. It has none if a command was the first to judge it, and told its own user. */
void bad_checkpoints_post(struct history *history, uint32_t known);
