/* How the events that a dead writer left unfinished turned out, judged by what is on disk. The
 * verdict is added to its log, so that every later fold agrees. */
#pragma once

#include "fold/logs.h"

int settle_dead_writers(struct history *history, struct logs *logs);
