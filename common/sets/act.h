/* The facts that sets/ reasons about: what writers did, what their files hold, and how they ended.
 *
 * Everything in this folder is a pure function of these. It reads no file and no clock, and each
 * conclusion comes with its reason (reasons.h). docs/recovery.md explains the rules. */
#pragma once

#include "ledger/facts.h"
#include "store/log/event.h"

enum act_kind {
    ACT_SAVED,
    ACT_FAILED,
    ACT_PENDING, /* a live writer is still at it */
    ACT_DELETED,
    ACT_FOLDER, /* a step folder was made */
    ACT_WIPE,
    ACT_READ,
};

struct act {
    enum act_kind kind;
    const char *path;
    struct name_facts name;
    struct content_facts holds;
    uint64_t content; /* a digest, or 0 */
    unsigned flags;   /* its event's */
    bool fresh;       /* it found no file to replace */
    bool own;         /* what it deleted, its run had written or read */
    bool misled;      /* it deleted after a save that a power cut has undone since */
    bool ranked;      /* a rank of a launch did it */
    uint32_t writer;  /* an index into the writers that come with it */
    uint64_t process; /* 0 if the file was found unprotected */
    uint64_t run;
    uint32_t version; /* that holds it already, or 0 */
    int64_t began, ended;
    void *source;      /* the caller's */
    bool opens_folder; /* likewise: it failed, but its step folder is new */

    /* Results: */
    bool in_set;
    struct group *group; /* that it goes back with, or NULL */
};

typedef VEC(struct act) acts;

enum writer_state {
    WRITER_ALIVE,   /* or not known to be dead */
    WRITER_GONE,    /* nobody knows how */
    WRITER_EXITED,  /* with status 0 */
    WRITER_STOPPED, /* by itself, with the status that stands for a signal */
    WRITER_FAILED,  /* with another status, or killed */
};

#define NO_RANK (-1)

struct run_writer {
    enum writer_state state;
    int64_t last_seen; /* its exit, or else its last sign of life */
    uint64_t host;
    bool ranked;
    int64_t rank;
    bool veteran; /* it has saved before these acts */
    /* Digests, or 0: of its node's number, and of that node's start of its ranks. */
    uint64_t node, attempt;
    uint32_t job; /* set by jobs_divide() */
};

/* What an earlier set saved or deleted, in order, less its broken groups. */
struct earlier_set {
    const struct act *acts;
    size_t count;
};

#define EARLIER_SETS_MAX 64

/* One job's acts, and all else that is known of it. */
struct job_facts {
    struct act *acts; /* by time: those in a version first, the pending ones last */
    size_t count;
    const struct run_writer *writers; /* of the whole run */
    size_t writer_count;
    const struct earlier_set *past; /* newest first */
    size_t past_count;
    const char *declared; /* CKPTSAFE_SET */
    int64_t idle;         /* how long the job has been seen to do nothing */
    bool root_alive;      /* the process that the run began with is, and may start another writer */
    bool root_failed;
    bool launched; /* a launcher named the run, so a rank may be yet to come */
    bool patient;  /* it is worth waiting for such a writer */
    bool prompt;   /* someone is waiting to see the last save */
    bool force;
};

/* The acts of the set among the first `extent`. */
#define EACH_ACT(each, facts, extent)                                               \
    for (struct act *each = (facts)->acts; each < (facts)->acts + (extent); each++) \
        if (each->in_set)

/* Whether an act is a part of a checkpoint in its own right. */
static inline bool act_is_major(const struct act *act)
{
    return act->kind <= ACT_PENDING && !(act->flags & EVENT_MINOR);
}

/* Whether the act is worth a version: a sidecar alone is not. */
static inline bool act_is_checkpoint(const struct act *act)
{
    return act->name.step_folder || !(act->flags & EVENT_MINOR);
}

static inline bool act_is_numbered(const struct act *act)
{
    return act->name.step_folder || act->name.role.count != NO_NUMBER;
}

/* Training state is of no use apart from the rest of its checkpoint. */
static inline bool part_is_state(enum file_part part)
{
    return part == PART_STATE || part == PART_SHARD;
}
