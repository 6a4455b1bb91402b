/* Each host's keeper rewrites STORE/hosts/HOST with the time, as a sign that its writers live. */
#pragma once

#include "store/log/writer_id.h"
#include "store/store.h"

/* A host as its heartbeat and its writers' ids name it. */
struct host_key {
    char text[HOST_KEY_LENGTH + 1];
};

struct host_key host_key_of(struct host host);

/* `*leads` says whether this host sorts first among those with a heartbeat. */
int heartbeat_write(const struct store *store, int64_t time, bool *leads);
/* When all writers of that host whose end is not noted were last seen alive, by its clock; or 0. */
int64_t heartbeat_last_time(const struct store *store, struct host host);
/* Ends this host's heartbeat. The time of its last beat stays behind if writers do. */
void heartbeat_end(const struct store *store, bool writers_stay);
