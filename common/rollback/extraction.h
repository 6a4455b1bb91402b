/* Writing entries out as hidden files in one folder, to be renamed once all are durable. */
#pragma once

#include "ledger/history.h"
#include "store/log/writer_id.h"

struct extraction {
    struct history *history;
    int folder;
    struct writer_id id;
    const char *failed_path; /* after an error */
    /* Small files are synced some at a time, so that they share the filesystem's commits. */
    struct unsynced {
        int fd;
        const char *path;
    } unsynced[64];
    size_t unsynced_count;
    int sync_error;
};

struct extraction extraction_begin(struct history *history, int folder);
/* Leaves the files. */
void extraction_end(struct extraction *extraction);

struct store_name extraction_name(const struct extraction *extraction, size_t index);
/* Writes the entry, with its mode and mtime, under the name for `index`. A failure leaves none. */
int extraction_add(struct extraction *extraction, size_t index, const struct entry *entry,
                   const struct pace *pace);
/* Makes all that was added durable, but for the names. */
int extraction_sync(struct extraction *extraction);

int entry_set_attributes(const struct entry *entry, int fd);
