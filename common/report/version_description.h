/* A version as the commands report it. */
#pragma once

#include "cli/invocation.h"
#include "ledger/tree.h"
#include "sys/text.h"

/* `tree` is the version's. */
json_t *version_json(const struct history *history, const struct version *version,
                     const struct tree *tree);

struct version_label {
    char text[96];
};

/* "v12 (epoch 10, step 500)". */
struct version_label version_label(const struct version *version);
/* "2026-12-25T08:00:00Z". */
struct short_text time_text(int64_t time);
/* "" for one, "s" for any other count. */
const char *plural(uint64_t count);
