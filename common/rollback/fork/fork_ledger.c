#include "rollback/fork/fork_ledger.h"

#include "ledger/ledger.h"
#include "ledger/record_writing.h"
#include "store/word_lists.h"
#include "sys/path.h"
#include "sys/process.h"

/* These speak of the original's logs, set-aside files and unfinished work, or are written anew. */
#define TYPES_LEFT_OUT "follows cursor rescue intent step pruned tag"

struct copying {
    const struct history *original;
    const struct version *last;
    struct map foreign; /* the paths of other experiments */
    struct map origins; /* of the versions that the fork has */
    uint32_t run_suffix;

    int64_t reached;  /* the number of the original's last `version` record so far */
    uint32_t written; /* and of the fork's */
    bool last_was_checked;
    uint64_t digest;
    struct buf out;
};

static void copying_free(struct copying *copying)
{
    map_free(&copying->foreign);
    map_free(&copying->origins);
    buf_free(&copying->out);
}

/* A file that no protected run has touched is of every experiment. */
static bool is_foreign(const struct version *last, const struct track *track)
{
    bool owned = false;
    VEC_EACH (entry, &track->entries) {
        if ((*entry)->version <= last->number && (*entry)->experiment == last->experiment)
            return false;
        owned |= (*entry)->version <= last->number && (*entry)->experiment;
    }
    return owned && last->experiment;
}

/* NULL if the fork does not have it. */
static const char *path_in_fork(const struct copying *copying, const char *path)
{
    const char *scope = copying->original->scope;
    return scope ? path_below(scope, path) : map_get(&copying->foreign, path) ? NULL : path;
}

static bool is_carried(const struct copying *copying, const struct version *version)
{
    if (!version || version->number > copying->last->number)
        return false;
    VEC_EACH (entry, &version->changes)
        if (path_in_fork(copying, (*entry)->track->path) &&
            (!version->experiment || entry_is_checkpoint(*entry)))
            return true;
    uint32_t experiment = copying->last->experiment;
    return experiment ? version->experiment == experiment : !version->hidden;
}

/* A symlink that leads into the original by an absolute path leads to the same place in the fork.
 */
static char *link_in_fork(const struct copying *copying, const char *path, const char *link)
{
    const char *inside = path_below(copying->original->store.dir_path, link);
    const char *target = inside ? path_in_fork(copying, inside) : NULL;
    struct buf text = {0};
    for (; target && (path = strchr(path, '/')); path++)
        buf_puts(&text, "../");
    buf_puts(&text, target ? target : link);
    if (text.error)
        buf_free(&text);
    return text.data;
}

/* `entry` may be NULL. Returns its share in the digest of the fork's tree. */
static uint64_t digest_in_fork(struct copying *copying, const char *path, const struct entry *entry)
{
    if (!entry || entry->type != ENTRY_SYMLINK)
        return entry_digest(path, entry);
    AUTO_FREE char *link = link_in_fork(copying, path, entry->link);
    copying->out.error = link ? copying->out.error : -ENOMEM;
    return link ? entry_digest(path, &(struct entry){.type = ENTRY_SYMLINK, .link = link}) : 0;
}

static void put_field(struct copying *copying, const char *path, const char *key, const char *value)
{
    struct buf *out = &copying->out;
    const char *scope = copying->original->scope;
    if (str_equal(key, "path")) {
        record_put_text(out, key, path);
    } else if (str_equal(key, "link") && path) {
        AUTO_FREE char *link = link_in_fork(copying, path, value);
        out->error = link ? out->error : -ENOMEM;
        record_put_text(out, key, link);
    } else if (str_equal(key, "run")) {
        record_put_text(out, key, value);
        buf_printf(out, "~%08x", copying->run_suffix);
    } else if (str_equal(key, "tree")) {
        record_put_number(out, key, (int64_t)(copying->digest & RECORD_NUMBER_MAX));
    } else if (scope && (str_equal(key, "points") || str_equal(key, "of")) &&
               path_below(scope, value)) {
        record_put_text(out, key, path_below(scope, value));
    } else if (!scope || !str_equal(key, "home")) {
        record_put_text(out, key, value);
    }
}

static void put_record(struct copying *copying, const struct record *record)
{
    const char *recorded = record_text(record, "path");
    const char *path = recorded ? path_in_fork(copying, recorded) : NULL;
    if (recorded && !path)
        return;
    record_begin(&copying->out, record->type);
    for (size_t i = 0; i < record->count; i++)
        put_field(copying, path, record->fields[i].key, record->fields[i].value);
    record_end(&copying->out);
}

/* Being incomplete, it is nothing that recovery would go back to. */
static void put_blank(struct copying *copying, const struct version *version)
{
    struct buf *out = &copying->out;
    record_begin(out, "version");
    record_put_number(out, "n", ++copying->written);
    record_put_text(out, "kind", VERSION_KINDS[VERSION_DELETE]);
    record_put_number(out, "time", version ? version->time : 0);
    record_put_number(out, "tree", (int64_t)(copying->digest & RECORD_NUMBER_MAX));
    record_put_number(out, "incomplete", true);
    record_end(out);
}

static void put_version(struct copying *copying, const struct record *record)
{
    copying->reached = MAX(copying->reached, record_number(record, "n"));
    const struct version *version = history_version(copying->original, copying->reached);
    if (!version || version->number > copying->last->number || version->number <= copying->written)
        return;
    while (copying->written + 1 < version->number) /* the original has lost these */
        put_blank(copying, NULL);
    VEC_EACH (entry, &version->changes) {
        const char *path = path_in_fork(copying, (*entry)->track->path);
        if (path)
            copying->digest += digest_in_fork(copying, path, *entry) -
                               digest_in_fork(copying, path, (*entry)->previous);
    }
    if (is_carried(copying, version))
        put_record(copying, record);
    else
        put_blank(copying, version);
    copying->written = version->number;
}

static bool is_of_type(const struct record *record, const char *types)
{
    return word_among(types, record->type, strlen(record->type));
}

static bool belongs_in_fork(const struct copying *copying, const struct record *record)
{
    const struct history *original = copying->original;
    if (is_of_type(record, TYPES_LEFT_OUT))
        return false;
    if (record_text(record, "n"))
        return is_carried(copying, history_version(original, record_number(record, "n")));
    if (is_of_type(record, "origin"))
        return map_get(&copying->origins, record_text(record, "writer"));
    if (is_of_type(record, "nans infinities")) /* checks lag behind saves */
        return !copying->last_was_checked;
    if (copying->reached <= copying->last->number)
        return true;
    const struct track *track = history_track(original, record_text(record, "path"));
    return is_of_type(record, "stamp") &&
           track_at(track, copying->last->number) == track_at(track, (uint32_t)copying->reached);
}

static int copy_segment(const struct segment *segment, void *context)
{
    struct copying *copying = context;
    AUTO_BUF struct buf text = {0};
    if (!segment->raw || segment->number > copying->original->segments.count)
        return 0;
    buf_add(&text, segment->records, segment->length);
    TRY(text.error);
    struct record_reader reader = {.text = text.data, .length = text.length};
    for (struct record record; record_next(&reader, &record);) {
        if (is_of_type(&record, "version"))
            put_version(copying, &record);
        else if (belongs_in_fork(copying, &record))
            put_record(copying, &record);
        copying->last_was_checked |=
            is_of_type(&record, "health") && record_number(&record, "n") >= copying->last->number;
    }
    return copying->out.error;
}

static int choose_what_to_copy(struct copying *copying)
{
    VEC_EACH (track, &copying->original->tracks)
        if (is_foreign(copying->last, *track))
            TRY(map_put(&copying->foreign, (*track)->path, *track));
    VEC_EACH (version, &copying->original->versions)
        if (is_carried(copying, *version) && (*version)->origin)
            TRY(map_put(&copying->origins, (*version)->origin->writer, *version));
    return 0;
}

int fork_ledger_stage_pruned(struct history *fork, uint32_t first, uint32_t end)
{
    AUTO_BUF struct buf out = {0};
    for (uint32_t number = first; number < end; number++) {
        if (!history_kept(fork, number))
            continue;
        record_begin(&out, "pruned");
        record_put_number(&out, "n", number);
        record_end(&out);
    }
    return out.length || out.error ? history_stage(fork, &out) : 0;
}

/* The fork has no writers to wait for, and the version that was asked for stays as it is. */
static int stage_ending(const struct copying *copying, struct history *fork)
{
    for (uint32_t number = 1; number <= copying->last->number; number++) {
        const struct version *version = history_kept(copying->original, number);
        if (!is_carried(copying, version) || version->damaged)
            TRY(fork_ledger_stage_pruned(fork, number, number + 1));
        if (history_version(fork, number)->resting)
            TRY(stage_judged(fork, number, number, version && version->incomplete, true));
    }
    for (size_t i = fork->flagged_groups.count; i-- > 0;)
        TRY(stage_settled(fork, fork->flagged_groups.items[i]));
    VEC_EACH (tag, &copying->original->tags)
        if (history_kept(fork, tag->version))
            TRY(stage_tag(fork, tag->name, tag->version));
    return 0;
}

int fork_ledger_stage(const struct history *original, const struct version *last,
                      struct history *fork)
{
    CLEANUP(copying_free) struct copying copying = {original, last, .run_suffix = random_number()};
    TRY(choose_what_to_copy(&copying));
    TRY(ledger_read(original->store.root, 1, copy_segment, &copying));
    if (copying.written != last->number)
        return -EBADMSG;
    TRY(history_stage(fork, &copying.out));
    return history_version(fork, last->number)->damaged ? -EBADMSG : stage_ending(&copying, fork);
}
