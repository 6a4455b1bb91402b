/* Decides what of a part survives when its pack is rewritten. It reads, and changes nothing. */
#pragma once

#include "objects/collection/needed_chunks.h"
#include "objects/objects_internal.h"

struct rewrite_rules {
    struct objects *objects;
    const struct needed_chunks *needed; /* NULL keeps every content */
    bool drop_damaged;                  /* otherwise damage to what is needed is -EBADMSG */
    const struct pace *pace;
};

struct part_plan {
    enum part_kind kind;
    chunk_table chunks; /* those that stay */
    recipe pieces;
    bool changed;     /* other than by new bases */
    bool rebases;     /* a kept chunk has a base that is not kept */
    bool holds_bases; /* it has chunks that are needed only as bases */
};

/* `fd` is the part's pack and `readers` are that pack's. Free the plan either way. */
int part_plan_make(const struct rewrite_rules *rules, int fd, const struct access *readers,
                   const struct part_place *place, struct part_plan *plan);
void part_plan_free(struct part_plan *plan);

static inline bool part_plan_is_empty(const struct part_plan *plan)
{
    return plan->kind != PART_RECIPE && !plan->chunks.count;
}

/* Whether the chunk is kept and its base is not, so that it has to be encoded anew. */
bool rewrite_rules_rebase(const struct rewrite_rules *rules, const struct chunk_entry *entry);
