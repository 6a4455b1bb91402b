/* A history in memory: its versions, and for each path the entries that they gave it.
 *
 * It only ever grows. A pointer into it stays valid until it is closed, and what a path held at a
 * version never changes. record_reading.h builds it, and history.h opens and extends it. */
#pragma once

#include "frameworks/progress.h"
#include "ledger/facts.h"
#include "ledger/lease.h"
#include "objects/objects.h"
#include "store/settings.h"
#include "store/stamp.h"

enum entry_type { ENTRY_GONE, ENTRY_FILE, ENTRY_SYMLINK, ENTRY_FOLDER };
extern const char *const ENTRY_TYPES[4];

/* What has become of a file's optimizer state. dropped_state.h tells more. */
enum optimizer_fate { OPTIMIZER_UNTOUCHED, OPTIMIZER_NONE, OPTIMIZER_CUT_OUT, OPTIMIZER_FILE_GONE };

/* What one path held, from one version until the next entry of its track. */
struct entry {
    struct track *track;
    struct entry *previous, *next;
    uint32_t version;
    uint32_t experiment; /* by experiments_update(); 0 if no protected run has touched it */
    enum entry_type type;
    bool minor; /* a companion or sidecar */
    struct stamp stamp;
    struct hash hash;
    const char *link;
    enum optimizer_fate optimizer;
    struct hash rest;    /* with OPTIMIZER_CUT_OUT, the content that is left */
    const char *cut_out; /* and where its tensors are missing: 640-8192,9000-9900 */
    struct act_summary {
        uint64_t process; /* 0 if no protected one did it */
        int64_t began, ended;
        unsigned flags;
        struct content_facts holds;
    } act_summary;
    struct flagged_group *flagged; /* the last that it was a member of, or NULL */
};

/* One path through time. */
struct track {
    const char *path;
    VEC(struct entry *) entries;
    struct role role;         /* filled by track_role() */
    struct name_facts naming; /* and by act_of_entry() */
};

/* How a run was started. Text that is unknown is NULL. */
struct origin {
    const char *writer, *command, *host, *rank, *job, *cwd, *commit, *declared;
    int dirty; /* 1, 0, or -1 if unknown */
    struct limits limits;
};

enum version_kind {
    VERSION_SAVE,
    VERSION_ADOPT,
    VERSION_DELETE,
    VERSION_ROLLBACK,
    VERSION_RECOVERY
};
extern const char *const VERSION_KINDS[5];

enum finiteness {
    FINITE_UNKNOWN, /* not judged yet */
    FINITE_YES,
    FINITE_NO,
    FINITE_UNREADABLE, /* it has numbers that we cannot read, and nothing wrong in the rest */
    FINITE_OLD_NANS,   /* its only NaNs are in tensors that have had them from the start */
    FINITENESS_COUNT
};

/* Whether the numbers were read, and show no divergence. */
static inline bool finiteness_is_sound(enum finiteness finite)
{
    return finite == FINITE_YES || finite == FINITE_OLD_NANS;
}

/* A number that was saved with a version. metrics.h tells more. */
struct metric {
    const char *name;
    double value; /* NAN if it is not finite */
    int stated;   /* the direction in which its framework says that it is better, or 0 */
};

typedef VEC(struct metric) metrics;

#define SKETCH_SIZE 16

/* A version's weights in a few numbers. The distance between two sketches of the same `model`
 * estimates that between their weights, on the scale of `size`. */
struct weight_sketch {
    uint64_t model; /* a digest of the tensors' names and sizes */
    double size;    /* the root of their mean square */
    double values[SKETCH_SIZE];
};

struct version {
    uint32_t number;
    uint32_t experiment; /* by experiments_update() */
    enum version_kind kind;
    int64_t time;
    bool incomplete;
    bool pruned;
    bool lacks_optimizer; /* by experiments_update(): a file of its experiment does */
    bool followed;        /* its experiment has a later version */
    bool hidden;          /* it is of another experiment than the one that was named */
    bool damaged;         /* a lost part of the ledger makes its list of files unsure */
    uint32_t source;      /* the version that a rollback or recovery went back to */
    uint32_t base;        /* if only some files went back, the version that the rest are of */
    enum finiteness finite;
    struct progress progress;
    metrics metrics;
    const struct weight_sketch *sketch; /* or NULL */
    const struct spike *spike;          /* by spikes_update(); or NULL */
    uint64_t size;                      /* of the files that it changed */
    const char *lacks;                  /* the role that an incomplete set is without */
    const char *run;                    /* or NULL */
    const struct origin *origin;        /* or NULL */
    VEC(struct entry *) changes;
    bool measured;   /* its `sketch` has been looked for, which earlier releases did not do */
    bool holds_nans; /* by spikes_update(): it is FINITE_NO, or kept such a one's weights */
    bool accepted;   /* the user has said that its rise is no spike */
    bool resumed;    /* its run had read a checkpoint of this directory since its last version */
    bool ranked;
    uint32_t ranks; /* of its launch, or 0 if that is unknown */

    /* A set can be shown while its writers rest. It is judged when it ends, and if more of it has
     * come meanwhile, it has several versions. */
    bool resting;
    bool wanting;                  /* and it lacked a member then */
    uint32_t first, last;          /* the versions of its set */
    struct flagged_group *flagged; /* the first of those that it is the last version of */

    /* From a ledger that has no groups: */
    uint32_t recorded_experiment;
};

typedef VEC(uint32_t) version_numbers;

struct tag {
    const char *name;
    uint32_t version; /* 0 once it is deleted */
};

/* A group that was judged broken or doubtful. */
struct flagged_group {
    struct flagged_group *next; /* of the same version */
    uint32_t index;             /* among those */
    uint32_t first, last;
    struct reason reason;
    bool orphaned; /* its writers were all dead when it was judged */
    bool numbered; /* a later file of the same role takes its place, under whatever number */
    uint32_t experiment_folder; /* in the folder whose path has this length */
    bool spread;                /* it has members in a neighbouring directory */
    bool torn;                  /* a power cut has left a file of it unfit to read */
    bool outlived;              /* it is torn, and a later one has taken its place */
    VEC(struct track *) tracks;
};

/* `flagged` may be NULL. */
static inline bool flagged_group_is_broken(const struct flagged_group *flagged)
{
    return flagged && flagged->reason.judgement == JUDGED_BROKEN;
}

/* A checkpoint that a run had read when it saved `version`. */
struct reading {
    const char *path;
    uint32_t version;
};

/* A save that failed, and so is in no version. */
struct failure {
    const char *run, *path;
    struct act_summary act_summary;
};

/* A staged file of a dead writer that is whole and could have its name. */
struct rescue {
    const char *path, *aside;
};

/* A rollback or recovery that has begun and not ended. */
struct intent {
    bool open;
    enum version_kind kind;
    uint32_t target, source, base;
    VEC(struct track *) tracks;
};

/* Which of a writer's events are in the ledger, or dealt with. */
struct log_cursor {
    uint64_t offset;   /* no record of any other event lies before this in its log */
    const char *taken; /* ranges of event numbers: 1-57,59-80 */
};

struct history {
    struct store store;
    struct objects *objects;
    VEC(struct version *) versions; /* by number, from 1; NULL where the ledger has lost one */
    VEC(struct track *) tracks;
    VEC(struct tag) tags;
    VEC(struct flagged_group *) flagged_groups; /* that recovery has yet to deal with */
    VEC(struct version *) resting;
    VEC(struct reading) readings;
    VEC(struct failure) failures;
    VEC(struct rescue) rescues;
    VEC(struct entry *) dropped; /* those that have lost their optimizer state */
    struct intent intent;
    hashes segments; /* the ledger's chain, by number from 1; zero where it is lost */
    size_t lost_segments;
    bool stale;

    /* By experiments_update(): */
    struct experiments experiments;
    enum numbering numbering;
    const char *scope; /* the folder of the experiment that was named, or NULL */

    /* The rest is the core's own. */
    struct arena arena;
    struct map by_path, origins, cursors, runs, infinities, nans, watches;
    struct map by_role, summaries; /* of fold/evidence/ */
    uint32_t indexed, derived;     /* the versions that `by_role` and `experiments` are of */
    size_t dropped_marked;
    struct spike *spikes; /* what the versions' `spike`s point into */
    const char *stored_set;
    uint32_t last_wipe;
    uint64_t digest, claimed_digest;
    struct buf staged, deferred;
    struct lease lease;
    uint64_t last_turn; /* at the lease: if nobody has had it since, nothing has been committed */
    bool is_tidy;       /* the ledger was when this handle last looked */
    int64_t patience;   /* how long history_lock() waits at most; 0 for ever */
    bool has_note;      /* see pruning_note.h */
    bool spikes_known;  /* no record has come since spikes_update() */
    bool loose_dirty;
    bool previewing; /* nothing staged will be committed, so no content is taken in */
};

/* Whether recovery has files to change. */
bool history_awaits_recovery(const struct history *history);

/* The lowest store format that can say all that the ledger does. */
static inline unsigned history_format(const struct history *history)
{
    return history->dropped.count ? STORE_FORMAT_NEWEST : STORE_FORMAT_FIRST;
}

static inline uint32_t history_count(const struct history *history)
{
    return (uint32_t)history->versions.count;
}

/* NULL if there is none of that number. It may be pruned. */
static inline struct version *history_version(const struct history *history, uint64_t number)
{
    return number >= 1 && number <= history->versions.count ? history->versions.items[number - 1]
                                                            : NULL;
}

/* NULL also if it is pruned. */
static inline struct version *history_kept(const struct history *history, uint64_t number)
{
    struct version *version = history_version(history, number);
    return version && !version->pruned ? version : NULL;
}

static inline struct track *history_track(const struct history *history, const char *path)
{
    return map_get(&history->by_path, path);
}

/* What the path held at that version, or NULL if nothing. `track` may be NULL. */
struct entry *track_at(const struct track *track, uint32_t version);

static inline struct entry *track_now(const struct track *track)
{
    return track_at(track, UINT32_MAX);
}

/* Its `name` is never NULL: for want of memory it is the path. */
const struct role *track_role(struct history *history, struct track *track);

static inline bool entry_is_checkpoint(const struct entry *entry)
{
    return entry->type == ENTRY_FILE && !entry->minor;
}

/* The same kind of thing with the same content. Either may be NULL. */
bool entry_same_content(const struct entry *a, const struct entry *b);

/* What an entry adds to the digest of a tree, by which a lost record is noticed. */
uint64_t entry_digest(const char *path, const struct entry *entry);
