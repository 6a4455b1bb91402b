/* The mount's file report.html. Each open makes the page anew, and nothing else makes it.
 * Thread-safe. */
#pragma once

#include "sys/containers/buf.h"

/* It takes as long as `ckptsafe report`, and one is made at a time. */
int report_file_open(const char *dir, pid_t opener, struct buf *page);
/* Before any text is freed that may be a page. */
void report_file_close(const struct buf *page);
/* For the thread that has the newest page open, its length. For any other, more than the next page
 * will have: a browser asks before it opens the file, and reads no further. */
uint64_t report_file_size(pid_t asker, uint32_t versions);
