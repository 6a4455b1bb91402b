/* Where a loss rose beyond the run's own noise, and gave back much of what the run had gained. */
#pragma once

#include "ledger/spikes/rise.h"

struct loss_point {
    double loss; /* NAN if it is not finite */
    double rate; /* the learning rate, or NAN */
};

/* A validation loss also rises when the model overfits, so for it only a jump counts. */
int loss_rises_find(const struct loss_point *points, size_t count, bool of_validation,
                    rises *found);
