/* The nodes of one launch may spell their master's address in different ways, as when the master
 * calls itself localhost, and so give their run different names. */
#pragma once

#include "fold/logs.h"

/* Gives logs the run of the only rank 0 that has their rendezvous, unless their own run has a rank
 * 0, or any rank that the other has too. */
int run_names_unify(struct logs *logs);
