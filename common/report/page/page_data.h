/* All that the page shows, which is also what `report --json` prints. It only reads. */
#pragma once

#include "ledger/versions.h"
#include "report/json_values.h"

/* It goes by the verdicts that there are (health.h). NULL for want of memory. */
json_t *page_data_json(struct history *history);
