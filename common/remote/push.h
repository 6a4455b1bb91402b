/* Copying a history to a remote. The order is what makes a cut harmless: new packs, then a manifest
 * that names them, then the removal of older manifests, and last that of the packs which only those
 * named. */
#pragma once

#include "remote/transfer.h"

/* Packs the transfer's history, which the caller has opened, and sends what the remote lacks. */
int push_history(struct transfer *transfer);
