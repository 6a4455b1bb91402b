/* A store's history, read into memory from its ledger.
 *
 * It only ever grows: a pointer into it stays valid until it is closed, and the content of a
 * path at a version never changes. Reading it takes no lock and no write permission. One handle is
 * for one thread at a time, but for `objects`.
 *
 * To change it, hold its lease (history_lock), stage records and commit them. After a commit that
 * failed, memory is ahead of the disk: the handle is `stale` and can only be closed. */
#pragma once

#include "frameworks/progress.h"
#include "ledger/lease.h"
#include "objects/objects.h"
#include "sets/experiments.h"
#include "store/role.h"
#include "store/stamp.h"
#include "sys/containers/arena.h"
#include "sys/containers/map.h"

enum entry_type { ENTRY_GONE, ENTRY_FILE, ENTRY_SYMLINK, ENTRY_FOLDER };

/* What one path held, from one version until the next entry of its track. */
struct entry {
    struct track *track;
    struct entry *previous, *next;
    uint32_t version;
    uint32_t experiment; /* its experiment, by experiments_update(); 0 if no protected run has had
                      to do with it */
    enum entry_type type;
    bool minor; /* a companion or sidecar */
    struct stamp stamp;
    struct hash hash;
    const char *link;
    struct act_summary {
        uint64_t process; /* 0 if no protected one did it */
        int64_t began, ended;
        unsigned flags;
        struct holding holds;
    } act_summary;
    struct flagged_group *flagged; /* the last that it was a member of, or NULL */
};

/* One path through time. */
struct track {
    const char *path;
    VEC(struct entry *) entries;
    struct role role;     /* filled by track_role() */
    struct naming naming; /* and by act_of_entry() */
};

/* How a run was started. Text that is unknown is NULL. */
struct origin {
    const char *writer, *command, *host, *rank, *job, *cwd, *commit, *declared;
    int dirty; /* 1, 0, or -1 if unknown */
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
};

struct version {
    uint32_t number;
    uint32_t experiment; /* its experiment, by experiments_update() */
    enum version_kind kind;
    int64_t time;
    bool incomplete;
    bool pruned;
    bool followed;   /* its line has a later version */
    bool hidden;     /* it is of another experiment than the one that was named */
    bool damaged;    /* a lost part of the ledger makes its list of files unsure */
    uint32_t source; /* the version that a rollback or recovery went back to */
    uint32_t base;   /* if only some files went back, the version that the rest are of */
    enum finiteness finite;
    struct progress progress;
    uint64_t size;               /* of the files that it changed */
    const char *lacks;           /* the role that an incomplete set is without */
    const char *run;             /* or NULL */
    const struct origin *origin; /* or NULL */
    VEC(struct entry *) changes;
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
    uint32_t home; /* in the folder whose path has this length */
    bool spread;   /* it has members in a neighbouring directory */
    VEC(struct track *) tracks;
};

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
    struct map by_path, origins, cursors, runs, infinities, watches;
    struct map by_role, findings; /* see past.c and label.c */
    uint32_t indexed, derived;    /* the versions that `by_role` and `experiments` are of */
    uint32_t last_wipe;
    uint64_t digest, claimed_digest;
    struct buf staged, deferred;
    struct lease lease;
    bool loose_dirty;
    bool previewing; /* nothing staged will be committed, so no content is taken in */
};

/* `dir` is absolute and has no symlinks. Errors are those of store_open(). */
int history_open(const char *dir, bool create, struct history **history);
void history_cleanup(struct history **history);
#define AUTO_HISTORY CLEANUP(history_cleanup)
/* Reads what others have committed since. */
int history_refresh(struct history *history);

/* Takes the ledger's lease and refreshes. -EBUSY if it is held and `wait` is false. */
int history_lock(struct history *history, bool wait);
void history_unlock(struct history *history);
/* Applies records to memory, and keeps them for the next commit. */
int history_stage(struct history *history, const struct buf *records);
/* The same for records that anyone could work out again, and that are worth no commit of their own.
 */
int history_defer(struct history *history, const struct buf *records);
/* Makes them durable. -ESTALE if someone else has committed first. */
int history_commit(struct history *history);
/* Whether recovery has files to change. */
bool history_awaits_recovery(const struct history *history);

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
