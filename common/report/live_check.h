/* Whether the live checkpoint of each experiment is fit to resume from, for `status --check`. */
#pragma once

#include "ledger/history.h"
#include "report/json_values.h"

struct check_failure {
    const char *code;  /* damaged, broken, not-finite or spike */
    uint32_t version;  /* or 0 */
    char *text, *cure; /* not escaped */
};

typedef VEC(struct check_failure) check_failures;

/* It reads the live files, and judges what has not been judged yet. Free `failures` either way. */
int live_check_run(struct history *history, const struct pace *pace, check_failures *failures);
json_t *check_failures_json(const check_failures *failures);
void check_failures_free(check_failures *failures);
