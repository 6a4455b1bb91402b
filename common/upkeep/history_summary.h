/* What `ls` tells of a history. STORE/summary keeps it, so that a listing need not read ledgers and
 * add up packs. That file is only a cache. It holds while the ledger has not grown and no writer
 * has a log, and whoever takes the packing lease removes it. */
#pragma once

#include "ledger/history.h"

struct history_summary {
    uint64_t versions, live_bytes, stored_bytes;
    /* Of the newest complete version, if `latest` is not 0: */
    uint32_t latest;
    double epoch, step;
    enum finiteness finite;
    bool past_spike;
    int64_t last_seen; /* the time of the newest version of any kind, or 0 */
    bool damaged, needs_recovery;
};

/* False if there is none that holds. */
bool history_summary_load(const struct store *store, struct history_summary *summary);
/* Works it out, and keeps it if nobody is at work in the store. The caller holds no lease. */
int history_summary_make(struct history *history, struct history_summary *summary);
void history_summary_outdate(const struct store *store);
