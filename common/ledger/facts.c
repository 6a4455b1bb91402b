#include "ledger/facts.h"

const char *const PART_NAMES[] = {"other", "output",     "weights", "state",
                                  "shard", "everything", "pointer"};

const char *const RULE_NAMES[] = {
    [RULE_HOLDS_EVERYTHING] = "holds-everything",
    [RULE_SAVE_FAILED] = "save-failed",
    [RULE_ENDED_WELL] = "ended-well",
    [RULE_LACKS_DECLARED] = "lacks-declared",
    [RULE_LAYOUT_SATISFIED] = "layout-satisfied",
    [RULE_LACKS_LAYOUT] = "lacks-layout",
    [RULE_LACKS_STATE] = "lacks-state",
    [RULE_DELETED_FIRST] = "deleted-first",
    [RULE_LACKS_IN_TIME] = "lacks-in-time",
    [RULE_KEYS_DISAGREE] = "keys-disagree",
    [RULE_NO_EVIDENCE] = "no-evidence",
    [RULE_RECORDED] = "recorded",
};

void experiments_free(struct experiments *experiments)
{
    VEC_FREE(&experiments->series);
    map_free(&experiments->by_key);
    map_free(&experiments->slotted);
    arena_free(&experiments->arena);
    *experiments = (struct experiments){0};
}
