/* What `push` and `pull` print when they are done. */
#pragma once

#include "cli/invocation.h"
#include "remote/transfer.h"

/* `verb` is "pushed" or "pulled". */
int transfer_report_print(const struct invocation *call, const char *verb,
                          const struct transfer *transfer);
