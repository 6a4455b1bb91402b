/* Looks into a saved file: its tensors, its step keys, and what it is to a checkpoint. It reads the
 * spool's copy, the live file or a loose copy where one is unchanged, and the pack otherwise. */
#pragma once

#include "fold/evidence/file_metrics.h"

typedef int contents_user(const struct source *source, const struct contents *contents,
                          void *context);

/* Lists the file's tensors and scalars, and calls `use` with them. */
int saved_contents_examine(struct history *history, const char *path, const struct entry *entry,
                           contents_user *use, void *context);

struct file_summary {
    struct progress progress;
    struct content_facts holds;
    struct saved_metrics metrics;
};

/* NULL if the file cannot be read. Each content is read once, however often it is asked for. */
const struct file_summary *file_summary_of(struct history *history, const char *path,
                                           const struct entry *entry);
