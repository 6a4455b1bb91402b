/* One keeper serves each store, host and user. It holds a socket of an abstract name, which works
 * on any filesystem and vanishes with the keeper. Nothing is ever sent through it. */
#pragma once

#include "store/store.h"

/* Returns the socket, which the caller keeps open, or -EADDRINUSE. */
int keeper_claim(const struct store *store);
bool keeper_running(const struct store *store);
/* Binds or connects a socket of that name. Each type of socket has names of its own. */
int keeper_socket_open(const struct store *store, int type, bool claim);
