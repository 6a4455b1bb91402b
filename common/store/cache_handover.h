/* Lets the keeper pack a save from the page cache on NFS.
 *
 * A link or a rename changes a file's ctime, and the client then drops its pages: at once if nobody
 * has the file open to write, and otherwise at the first open after everybody has closed it. So the
 * shim has it open to write until it has its name, and then passes the keeper a descriptor of
 * history's link, which keeps the file open until it has been packed. */
#pragma once

#include "store/store.h"

/* A zeroed one has no file. */
struct cache_handover {
    bool begun;
    int writer;
    struct store_name name; /* in loose/ */
};

/* Before `from` is linked into loose/ as `name`. */
void cache_handover_begin(struct cache_handover *handover, int from_dir, const char *from,
                          const char *name);
/* Once the file has its name. Whatever fails, it costs only a read from the server. */
void cache_handover_send(const struct store *store, struct cache_handover *handover);

/* Has this host's keeper close them all, since the server cannot free a file that is open. */
void cache_handover_recall(const struct store *store);

/* The keeper's end: a socket to accept from, and the descriptor that a peer of this user has sent.
 * A peer that sends none recalls the others, and waits for `peer` to be closed. */
int cache_handover_listen(const struct store *store);
int cache_handover_receive(int peer);
