/* Each host's keeper rewrites STORE/hosts/HOST with the time, as a sign that its writers live. */
#pragma once

#include "store/log/writer_id.h"
#include "store/store.h"
#include "sys/clock.h"

/* A host as its heartbeat and its writers' ids name it. */
struct host_key {
    char text[HOST_KEY_LENGTH + 1];
};

struct host_key host_key_of(struct host host);

#define HEARTBEAT_SLOWEST (5 * SECOND)

struct heartbeat {
    int64_t time; /* when all writers whose end is not noted were alive, by their host's clock */
    int64_t next; /* the next one comes within this time */
};

/* `*file` starts as -1. On NFS the file stays open in it, so that a beat is one call to the server.
 * Close it if another host may have taken this one for dead, and so removed the file. */
int heartbeat_write(const struct store *store, struct heartbeat beat, int *file);
/* Whether this host sorts first among those with a heartbeat. */
bool heartbeat_leads(const struct store *store);
/* Zeros if the host has none. */
struct heartbeat heartbeat_read(const struct store *store, struct host host);
/* Ends this host's heartbeat. The time of its last beat stays behind if writers do. */
void heartbeat_end(const struct store *store, bool writers_stay);
