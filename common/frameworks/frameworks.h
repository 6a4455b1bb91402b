/* All that we know about particular trainers: one table, a row each. No other file names one.
 * To add a framework, add its row to the table at the top of frameworks.c.
 *
 * A row says, for each trait, which names have it. Names are separated by spaces, match in either
 * case, and may have `*` for any text. Everything here is pure and allocates nothing. */
#pragma once

#include "sys/base.h"

enum trait {
    /* Of a file's name: */
    TRAIT_COMPANION,    /* holds no tensors, and is a part of the checkpoint all the same */
    TRAIT_SIGN,         /* a folder that holds it has this framework's layout */
    TRAIT_MARKER,       /* the file that the layout needs, and that is written last */
    TRAIT_SHARD,        /* its numbers count shards */
    TRAIT_COUNTS_STEP,  /* a bare number in it is a step, not an epoch */
    TRAIT_COUNTS_EPOCH, /* a number that is all of its text is the epoch */
    TRAIT_PROGRESS,     /* says best where training stands */
    TRAIT_NO_PROGRESS,  /* any step in it is something else */
    TRAIT_CHECKPOINT,   /* shows a folder to be a checkpoint, though no name in it says so */
    /* Of a role. A first checkpoint holds only these before its sign, but so does one of others. */
    TRAIT_EARLY,
    /* Of a folder's name: */
    TRAIT_TEMP_FOLDER,
    TRAIT_STEP_FOLDER, /* if it has a number too */
    /* Of a scalar's or a tensor's name: */
    TRAIT_STEP,            /* is the step, whatever other keys there are */
    TRAIT_METRIC,          /* is the main metric */
    TRAIT_METRIC_FALLBACK, /* is, if no common key is there */
    TRAIT_METRIC_LOG,      /* lies in the log, which has all the metrics of its file */
    TRAIT_RECORD,          /* is the best value so far of what a callback watches */
    TRAIT_NO_PROGRESS_KEY, /* any step in its file is something else */
    TRAIT_COUNT
};

struct framework {
    const char *name;
    const char *names[TRAIT_COUNT];
    bool flat; /* its layout also holds outside a step folder */
    /* It takes every entry of a folder `nest` for a checkpoint, and names its own `nested`N. */
    const char *nest, *nested;
    /* In a callback's key, the metric that it watches and "min" or "max" follow these. */
    const char *watches, *mode;
    const char *experiment_mark; /* an entry that it makes in each experiment's folder */
};

/* Ends with a row whose `name` is NULL. */
extern const struct framework FRAMEWORKS[];

#define EACH_FRAMEWORK(row) for (const struct framework *row = FRAMEWORKS; row->name; row++)

/* Whether this row gives the name this trait. */
bool framework_gives_trait(const struct framework *row, enum trait trait, const char *name);
/* The first row that gives the name this trait, or NULL. */
const struct framework *framework_with(enum trait trait, const char *name);
/* A quick test, never wrongly false, for the companions with no `*` in their last eight letters. */
bool framework_may_have_companion(const char *name);
/* The row whose `nest` is the first `length` bytes of `folder`, or NULL. */
const struct framework *framework_nesting_in(const char *folder, size_t length);
