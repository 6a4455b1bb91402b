/* Which limits bind which version. A job's own settings, which its origin records, bind its own
 * experiment, and win there. The directory's config binds the rest. */
#pragma once

#include "ledger/history.h"

struct policy {
    struct limits directory;
    struct limits *of_job; /* by experiment: those of the launch that saved its newest version */
    bool *bound;           /* by version: its experiment's job speaks for it */
    uint32_t experiments, versions;
};

/* Free it either way. */
int policy_load(struct history *history, struct policy *policy);
void policy_free(struct policy *policy);
#define AUTO_POLICY CLEANUP(policy_free)

struct limits policy_of_job(const struct policy *policy, uint32_t experiment);
/* Each is the job's if it has one, and else the directory's. */
struct limits policy_of_version(const struct policy *policy, const struct version *version);
/* Whether the version counts against this `max_size` of an experiment, or with 0 the directory. */
bool policy_size_binds(const struct policy *policy, uint64_t max_size, uint32_t experiment,
                       const struct version *version);
bool policy_is_empty(const struct policy *policy);
