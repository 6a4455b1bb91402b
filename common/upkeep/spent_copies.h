/* The spool's copies (spool/copies.h) that a history has no more use for. */
#pragma once

#include "ledger/history.h"

/* Removes those of contents that are packed. With `more_saves`, each stays until the next content
 * of its role is packed too, since it is that one's base. */
void spent_copies_remove(struct history *history, bool more_saves);
