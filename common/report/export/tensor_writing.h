/* Reads, averages, rounds and writes the tensors of an export, on several threads. Each thread has
 * one block in hand at a time, whatever the size of the model and the number of versions.
 *
 * A mean is summed in float64 and rounded once. A tensor that has one source and keeps its type is
 * copied bit for bit. */
#pragma once

#include "report/export/export_plan.h"

/* Each tensor has been laid out in `fd`, and they take `bytes` together. It does not fsync. If
 * reading was what failed, `*unread` says where. */
int tensor_writing_run(export_plan *plan, int fd, uint64_t bytes,
                       const struct tensor_source **unread);
