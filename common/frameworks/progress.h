/* Where training stood, as far as a file's contents say. */
#pragma once

#include "formats/contents.h"
#include "formats/format.h" /* HANDOVER */

#include <math.h>

/* A number that is not given is NAN. */
struct progress {
    double epoch, step, metric;
    char metric_name[48];
};

#define NO_PROGRESS ((struct progress){NAN, NAN, NAN, ""})

struct progress contents_progress(const struct contents *contents);
