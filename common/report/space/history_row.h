/* One history as `ls` shows it. It opens no pack. */
#pragma once

#include "report/space/history_search.h"
#include "upkeep/history_summary.h"

#include <jansson.h>

struct history_row {
    char *path; /* of a removed one, the path that it had */
    bool removed, running;
    int error; /* of reading it; then there is no summary */
    struct history_summary summary;
};

/* Folds the logs of a history that has any, unless someone else is at it. The caller frees `path`.
 */
struct history_row history_row_make(const struct found_history *found);
/* finite, not-finite, unchecked, needs-recovery, damaged or unreadable. */
const char *history_row_health(const struct history_row *row);
json_t *history_row_json(const struct history_row *row);
