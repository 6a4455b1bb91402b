/* Where training stood, as far as a file's contents say: which of its scalars are the epoch, the
 * step and the main metric. A key counts at the top or one level down. A deeper one belongs to a
 * parameter, a loop or a callback, unless all the keys above it speak of the run's state. */
#pragma once

#include "formats/contents.h"

#include <math.h>

/* A number that is not given is NAN. */
struct progress {
    double epoch, step, metric;
    char metric_name[48];
};

#define NO_PROGRESS ((struct progress){NAN, NAN, NAN, ""})

struct progress progress_of_contents(const struct contents *contents);
/* Gives `progress` what it lacks and `other` has. */
void progress_fill(struct progress *progress, const struct progress *other);

/* A file of settings, or one whose "step" counts something else. */
bool contents_tell_no_progress(const struct contents *contents);
/* Whether it is one of the keys for the epoch or the step. */
bool key_is_count(const char *key);
/* What the keys of a scalar's `name` before `key`, which points into it, say of it. */
bool key_is_under_settings(const char *name, const char *key);
bool key_holds_run_state(const char *name, const char *key);
