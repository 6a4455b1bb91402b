/* What `status` prints of spools. */
#pragma once

#include "cli/invocation.h"
#include "report/spool_status.h"

void spool_report_print(const struct spool_status *status);
/* For a call that has failed to find a store with `error`. It returns that, unless the saves that
 * will make the store wait in the spool: then it reports them. */
int spool_report_without_store(const struct invocation *call, int error);
