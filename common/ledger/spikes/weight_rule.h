/* Where a model's weights moved far more between two checkpoints than they ever had. */
#pragma once

#include "ledger/spikes/rise.h"
#include "ledger/versions.h"

struct weight_point {
    const struct weight_sketch *sketch; /* all are of one model */
    double count;                       /* its step, else its epoch, or NAN */
};

int weight_rises_find(const struct weight_point *points, size_t count, rises *found);
