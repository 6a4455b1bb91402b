/* Who is alive. On one host death is known at once. Each host's keeper notes its writers' deaths in
 * their logs, and rewrites STORE/hosts/HOST as a heartbeat. Writers of another host count as dead
 * once nothing of that host's has changed for the timeout, by the observer's own clock. */
#pragma once

#include "fold/logs.h"

/* As far as it can be told without waiting. */
enum fate fate_at_sight(const struct store *store, const struct process *process, struct host here);
/* Settles the fate, and the idle time, of each writer on another host. It is FATE_ALIVE only once
 * this process has seen its host at work. */
int hosts_judge(struct history *history, struct logs *logs);

struct host_report {
    size_t alive, logs; /* of this host */
    uint64_t signature; /* changes when one of them grows, comes or dies */
    bool others;        /* other hosts have logs */
    bool leads;         /* of the hosts with a heartbeat, this one sorts first */
};

/* The keeper's round. With `beat`, it also gives a sign of life. */
int hosts_report(const struct store *store, bool beat, struct host_report *report);
/* The time of its last beat stays behind if writers do. */
void hosts_leave(const struct store *store, bool writers_stay);
/* When all writers of that host whose end is not noted were last seen alive, by its clock; or 0. */
int64_t hosts_last_beat(const struct store *store, struct host host);
