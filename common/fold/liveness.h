/* Who is alive. On one host death is known at once. Each host's keeper notes its writers' deaths in
 * their logs, and writes a heartbeat. Writers of another host count as dead
 * once nothing of that host's has changed for the timeout, by the observer's own clock. */
#pragma once

#include "fold/logs.h"

/* Decides the fate, and the idle time, of each writer on another host. It is FATE_ALIVE only once
 * this process has seen its host at work. */
int liveness_judge_other_hosts(struct history *history, struct logs *logs);

/* Waits for the ledger's lease. Its holder may have vanished with its writers, so the wait for
 * their silence begins at the same time. */
int liveness_lock_and_watch(struct history *history);

/* Without waiting: whether a writer is alive here, or its host has had a heartbeat within the
 * timeout, by that host's own clock. */
bool liveness_seems_running(struct history *history);
