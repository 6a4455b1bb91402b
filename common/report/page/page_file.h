/* Gives a page its name all at once, and never a checkpoint's. `why` is as in problem.h. */
#pragma once

#include "ledger/versions.h"

/* Where the page that is to be called `typed` goes, past any symlink. It may replace an earlier
 * page or an empty file, and with `force` anything but a checkpoint or a part of a store. */
int page_file_place(const struct history *history, const char *typed, bool force, char **path,
                    struct buf *why);
/* Durably. */
int page_file_write(const char *path, const struct buf *page);
