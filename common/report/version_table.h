/* The table of versions that `ckptsafe log` prints and the mount shows. */
#pragma once

#include "ledger/history.h"
#include "sys/text.h"

/* At most `limit` rows, or all if that is 0. */
int version_table_put(const struct history *history, uint64_t limit, bool colour, struct buf *out);
/* "5s", "3h". */
struct short_text version_table_age(int64_t since);
