/* Lets the keeper pack a save from the page cache on NFS.
 *
 * A link or a rename changes a file's ctime, and the client then drops its pages, unless the file
 * is open to write. So the shim opens it so before it links it, and passes the keeper such a
 * descriptor of history's link. Nothing is ever written through it. While it is open, this host
 * would not see another host change the file in place, so the keeper watches for that, and a
 * protected program that opens the file has it closed first. */
#pragma once

#include "store/stamp.h"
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

/* False only for a save of this process that is provably as it was left. Another host's write in
 * the same tick of the server's clock leaves the stamp as it is. */
bool cache_handover_may_hide_change(const struct stamp *stamp);
/* Has this host's keeper of the directory close them all. */
void cache_handover_recall(const char *dir);

/* The keeper's end: a socket to accept from, and the descriptor that a peer of this user has sent.
 * A peer that sends none recalls the others, and waits for `peer` to be closed. */
int cache_handover_listen(const struct store *store);
int cache_handover_receive(int peer);
