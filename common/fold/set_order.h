/* Several jobs can save into one directory. Their sets become versions in the order in which they
 * began, but that a set comes after any other whose files it has replaced. */
#pragma once

#include "fold/runs.h"

/* Records each set that has ended or rests. `*due` is the least wait that would show another, or 0.
 */
int sets_record_in_order(struct history *history, const struct logs *logs, struct runs *runs,
                         struct set_request request, int64_t *due);
