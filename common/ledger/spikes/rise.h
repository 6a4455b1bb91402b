/* What the rules of this folder find in a series of checkpoints, oldest first. They are pure, and
 * judge each point by those before it alone. */
#pragma once

#include "sys/containers/vec.h"

/* So many checkpoints with no way back are proof. */
#define RISE_LASTS_FROM 3
/* How far back the start of a gradual rise is looked for. */
#define RISE_LOOKS_BACK 64

enum rise_of { RISE_OF_LOSS, RISE_OF_SIZE, RISE_OF_CHANGE };

struct rise {
    size_t first, end; /* it is open if `end` is the length of the series */
    enum rise_of of;
    double usual, reached; /* before it, and at its last point; NAN if that is not finite */
    bool lasting;
};

typedef VEC(struct rise) rises;
