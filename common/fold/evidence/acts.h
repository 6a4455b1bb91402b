/* The ledger's entries and the logs' events, as the facts that sets/ reasons about. */
#pragma once

#include "fold/logs.h"
#include "sets/act.h"

uint64_t run_key(const char *run);
uint64_t process_key(const struct process *process);

/* An entry that saves or deletes a file. Its strings belong to the history. */
int act_of_entry(struct history *history, const struct entry *entry, struct act *act);
/* Appends those of a version, with the entries as their `source`. */
int acts_of_version(struct history *history, const struct version *version, acts *list);
/* It reads what the file holds. The act's `source` is the event, and its role lies in `arena`. */
int act_of_logged(struct history *history, struct logged *logged, struct arena *arena,
                  struct act *act);
/* What a version keeps of an act. */
struct act_summary act_summary_of(const struct act *act);
struct run_writer writer_of(const struct log *log);
/* Once what the numbered folders are has changed. */
void acts_forget_names(struct history *history);
