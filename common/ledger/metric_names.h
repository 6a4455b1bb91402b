/* What a metric's name says of it. All of this is pure and allocates nothing. */
#pragma once

#include "sys/base.h"

/* Which way it is better: -1 for lower, 1 for higher, and 0 if the name does not say. */
int metric_direction(const char *name);
/* "lower is better" or "higher is better". */
const char *metric_direction_text(int direction);

/* In the order in which `best` prefers them. */
enum metric_split { SPLIT_VALIDATION, SPLIT_TEST, SPLIT_UNSAID, SPLIT_TRAINING };

enum metric_split metric_split(const char *name);
/* best_loss, which tells of the run so far and not of one checkpoint. */
bool metric_is_record(const char *name);
bool metric_is_loss(const char *name);
/* Whether a lasting rise of it is a divergence. The losses of a GAN or of an agent rise in health.
 */
bool metric_shows_divergence(const char *name);
bool metric_is_learning_rate(const char *name);
/* Whether a number of this name is a setting or a count: seed, max_steps, batch_size. */
bool metric_is_setting(const char *name);
