#include "rollback/neighbour_recovery.h"

#include "fold/evidence/neighbour_groups.h"
#include "rollback/recovery.h"

int neighbour_recovery_run(struct history *history, uint32_t version)
{
    CLEANUP(counterparts_free) counterparts others = {0};
    TRY(neighbours_find_counterparts(history, version, &others));
    VEC_EACH (other, &others) {
        AUTO_HISTORY struct history *next_door = NULL;
        TRY(history_open(other->dir, false, &next_door));
        TRY(recovery_run(next_door, &(struct recovery){.patient = true}));
    }
    return 0;
}
