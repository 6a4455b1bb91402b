/* The roles of a set and of the sets before it, each with its habits: in which sets it came, how
 * soon, and whether its content changes. */
#pragma once

#include "sets/act.h"
#include "sets/reasons.h"
#include "sys/clock.h"
#include "sys/containers/map.h"

/* Longer than it takes to get from one file of a checkpoint to the next. */
#define PAUSE_OF_WORK (40 * MILLISECOND)

struct member {
    const char *role;
    const struct act *sample; /* its latest act of any kind */
    enum file_part part;
    bool minor;

    /* In the set at hand: */
    struct act *now;     /* its last save, or try at one */
    struct act *deleted; /* the deletion of its newest earlier file */

    /* Before: */
    uint64_t sets;          /* bit i: past set i saved it */
    const struct act *last; /* its newest save */
    int64_t lag;            /* the longest that it came after the act before it */
    bool varies;            /* its content has changed */
    bool keyed_like_rest;   /* its step key has been that of another file of its set */
    bool deleted_first;     /* a set has deleted it before saving it */
    bool before_rotation;   /* a set has saved it before deleting anything, and then deleted it */

    /* In either: */
    bool prompt; /* it has come with no pause before it, or before weights or state */
    bool copy;   /* it has had the very bytes of an earlier file of its set */

    /* Set by groups_form(): */
    enum bond bond;
    struct member *parent;
    struct group *group;
};

struct members {
    VEC(struct member *) all; /* in the order of the set, and then of the past */
    struct map by_role;
    struct arena arena;
};

int members_gather(const struct job_facts *facts, size_t extent, struct members *members);
void members_free(struct members *members);

static inline bool member_is_saved(const struct member *member)
{
    return member->now && member->now->kind == ACT_SAVED;
}

/* Whether it is, or for all we know may be, the weights of a checkpoint. */
static inline bool member_may_be_weights(const struct member *member)
{
    return !member->minor && (member->part == PART_WEIGHTS || member->part == PART_OTHER ||
                              member->part == PART_EVERYTHING);
}

/* The first save of the role in a set, or NULL. `set` may be. */
const struct act *earlier_set_find(const struct earlier_set *set, const char *role);

/* The newest few of these sets, which is as far back as habits are judged. */
uint64_t sets_recent(uint64_t sets);

static inline unsigned sets_count(uint64_t sets)
{
    return __builtin_popcountll(sets);
}

static inline bool is_nearly_all(unsigned some, unsigned of)
{
    return some && 4 * some >= 3 * of;
}

/* How two step keys compare: 0 if they cannot be compared. */
enum { KEYS_AGREE = 1, KEYS_DIFFER };
int keys_compare(const struct content_facts *a, const struct content_facts *b);
