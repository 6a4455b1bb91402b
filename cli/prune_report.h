/* What `prune` prints, for one history or for many. Text is printed as it comes. */
#pragma once

#include "upkeep/upkeep.h"

#include <jansson.h>

struct prune_report {
    bool json, dry_run, recursive;

    size_t histories, versions, optimizer_states, removed_runs;
    uint64_t freed, stored;
    json_t *rows, *removed;
};

/* `before` is what the store took before the upkeep. */
void prune_report_add(struct prune_report *report, const struct history *history,
                      const struct upkeep *upkeep, uint64_t before);
void prune_report_add_removed(struct prune_report *report, const char *path, uint64_t bytes);
int prune_report_end(struct prune_report *report, struct buf *why);
void prune_report_free(struct prune_report *report);
