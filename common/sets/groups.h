/* Groups: the files that a loader reads together. Recovery judges each, and puts it back, apart
 * from the others of its set. */
#pragma once

#include "sets/members.h"

struct group {
    VEC(struct member *) members; /* also those that only earlier sets had */
    uint64_t earlier;             /* the recent past sets that had any of them */
    bool active;                  /* the set at hand saves, tries or deletes one of them */
    struct act *folder;           /* that made its step folder */
    bool spread;                  /* for a caller who finds that it has more members elsewhere */
    struct reason reason;         /* set by groups_judge() */
};

struct groups {
    struct members members;
    VEC(struct group *) all;
};

/* Divides the roles of the set among the first `extent` acts, and those of the past, into groups.
 * Each act that saves or makes something gets its group. */
int groups_form(const struct job_facts *facts, size_t extent, struct groups *groups);
void groups_free(struct groups *groups);
#define AUTO_GROUPS CLEANUP(groups_free)

/* `group` may be NULL. */
static inline bool group_is_broken(const struct group *group)
{
    return group && group->reason.judgement == JUDGED_BROKEN;
}

/* False for what is only saved beside a checkpoint, even if it lies in its folder. */
static inline bool member_counts(const struct member *member)
{
    return member->bond != BOND_OUTPUT && member->bond != BOND_AFTER_PAUSE &&
           member->bond != BOND_APPENDED && !str_ends(member->role, "/");
}

/* The path of the member's save in this set. For one that is missing, the path that the numbers of
 * the rest give it, or NULL if they do not. */
const char *member_file(const struct member *member, struct arena *arena);
