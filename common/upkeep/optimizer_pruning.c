#include "upkeep/optimizer_pruning.h"

#include "fold/evidence/acts.h"
#include "fold/evidence/experiment_index.h"
#include "ledger/dropped_state.h"
#include "ledger/record_writing.h"
#include "ledger/tree.h"
#include "objects/content_reader.h"
#include "objects/packing/packing.h"
#include "sets/parts.h"
#include "sets/weights.h"
#include "store/word_lists.h"
#include "sys/path.h"
#include "upkeep/space/thinning.h"
#include "upkeep/stripped_file.h"

#define FILES_PER_COMMIT 64

static bool spares(const struct optimizer_pruning *pruning, const struct version *version,
                   const struct standing *standing)
{
    if (!pruning->policy)
        return standing->worth > WORTH_ORDINARY || standing->best ||
               !version_is_owned_by(version, pruning->owner);
    struct limits limits = policy_of_version(pruning->policy, version);
    return !limits.keep_optimizer || standing->worth > WORTH_SECOND_NEWEST ||
           standing_is_among_best(standing, limits.keep_best) ||
           (standing->newer_complete < limits.keep_optimizer && version_is_usable(version));
}

static bool is_tagged(const struct history *history, uint32_t number)
{
    VEC_EACH (tag, &history->tags)
        if (tag->version == number)
            return true;
    return false;
}

/* O1. Also false if no kept version has it. */
static bool may_lose_state(const struct history *history, const struct optimizer_pruning *pruning,
                           const struct standing *standings, const struct entry *entry)
{
    const struct version *saved = history_version(history, entry->version);
    bool held = false;
    if (!entry_is_checkpoint(entry) || entry->optimizer || !entry->next ||
        (pruning->policy && !policy_of_version(pruning->policy, saved).keep_optimizer))
        return false;
    for (uint32_t number = entry->version; number < entry->next->version; number++) {
        const struct version *version = history_kept(history, number);
        bool own = version && (version == saved || !version->experiment ||
                               version->experiment == entry->experiment);
        if (version && (own ? spares(pruning, version, &standings[number])
                            : is_tagged(history, number) || history->flagged_groups.count ||
                                  history->intent.open))
            return false;
        held |= version != NULL;
    }
    return held;
}

typedef VEC(const struct entry *) entries;

/* A content that a spared file has too stays whole anyway. */
static int list_candidates(struct history *history, const struct optimizer_pruning *pruning,
                           entries *found)
{
    AUTO_FREE struct standing *standings = standings_make(history);
    AUTO_VEC hashes live = {0};
    if (!standings)
        return -ENOMEM;
    TRY(tree_live_contents(history, &live));
    VEC_EACH (version, &history->versions)
        for (size_t i = 0; *version && i < (*version)->changes.count; i++) {
            const struct entry *entry = (*version)->changes.items[i];
            if (may_lose_state(history, pruning, standings, entry) &&
                !hashes_have(&live, entry->hash))
                TRY(VEC_PUSH(found, entry));
        }
    return 0;
}

static enum file_part part_of_entry(struct history *history, const struct entry *entry)
{
    struct act act;
    return act_of_entry(history, entry, &act) == 0 ? part_of(&act) : PART_OUTPUT;
}

/* Whether another file of its checkpoint can be the weights. */
static bool came_with_weights(struct history *history, const struct entry *entry)
{
    const struct version *saved = history_version(history, entry->version);
    for (uint32_t number = saved->first; number <= saved->last; number++) {
        const struct version *version = history_version(history, number);
        for (size_t i = 0; version && i < version->changes.count; i++) {
            const struct entry *other = version->changes.items[i];
            if (!entry_is_checkpoint(other) || path_names_optimizer(other->track->path))
                continue;
            enum file_part part = part_of_entry(history, other);
            if (part == PART_WEIGHTS || part == PART_EVERYTHING || part == PART_OTHER)
                return true;
        }
    }
    return false;
}

struct outcome {
    const struct entry *entry;
    enum optimizer_fate fate;
    struct hash rest;
    struct buf cut_out;
    uint64_t bytes;
};

/* O2. The name of a shard proves nothing: with ZeRO, it may hold the only copy of the weights. */
static int decide_fate(struct history *history, const struct entry *entry,
                       const struct contents *contents, const struct stripped_file *stripped)
{
    struct weights weights;
    int result = weights_find(contents, &weights);
    bool has_others = weights.tensors.count, readable = contents->check.verdict == VERDICT_COMPLETE;
    VEC_EACH (tensor, &weights.tensors)
        readable &= tensor_can_be_exported(stripped->whole, *tensor);
    VEC_FREE(&weights.tensors);
    TRY(result);
    const char *path = entry->track->path;
    if (stripped->ranges.count && weights.sure)
        return readable ? OPTIMIZER_CUT_OUT : OPTIMIZER_NONE;
    bool by_name = path_names_optimizer(path) && part_of_entry(history, entry) == PART_STATE &&
                   !contents->past_limits &&
                   !(weights.sure && text_mentions(path_base(path), "model")) &&
                   came_with_weights(history, entry);
    bool by_content = !has_others && stripped->bytes > entry->stamp.size / 2 &&
                      strings_have(&contents->keys, "param_groups");
    return by_name || by_content ? OPTIMIZER_FILE_GONE : OPTIMIZER_NONE;
}

/* O3. The weights' chunks are those of the whole file, if that is packed, and are not stored again.
 */
static int pack_rest(struct turn *turn, struct stripped_file *stripped, struct outcome *outcome)
{
    struct history *history = turn->history;
    const struct entry *entry = outcome->entry;
    const struct entry *earlier = experiment_previous_of_role(history, entry);
    struct content_place place;
    struct access readers;
    TRY(stripped_file_hash(stripped, &outcome->rest, &turn->pace));
    TRY(objects_access(history->objects, entry->hash, &readers));
    TRY(objects_locate(history->objects, entry->hash, &place));
    struct pack_request request = {outcome->rest, path_base(entry->track->path), true,
                                   .previous =
                                       !place.packed && earlier && entry_stored_content(earlier)
                                           ? *entry_stored_content(earlier)
                                           : entry->hash};
    return objects_pack_source(history->objects, &request, &stripped->source, &readers,
                               &turn->pace);
}

static int strip_source(struct turn *turn, const struct source *whole, bool dry_run,
                        struct outcome *outcome)
{
    const struct entry *entry = outcome->entry;
    CLEANUP(contents_free) struct contents contents = {0};
    CLEANUP(stripped_file_free) struct stripped_file stripped = {0};
    TRY(contents_read_plain(whole, path_base(entry->track->path), &contents));
    TRY(stripped_file_make(whole, &contents, &stripped, &outcome->cut_out));
    int fate = decide_fate(turn->history, entry, &contents, &stripped);
    TRY(fate);
    outcome->fate = fate;
    outcome->bytes = fate == OPTIMIZER_CUT_OUT     ? stripped.bytes
                     : fate == OPTIMIZER_FILE_GONE ? entry->stamp.size
                                                   : 0;
    return fate == OPTIMIZER_CUT_OUT && !dry_run ? pack_rest(turn, &stripped, outcome) : 0;
}

static int strip_entry(struct turn *turn, bool dry_run, struct outcome *outcome)
{
    struct content_reader *reader;
    TRY(pace_step(&turn->pace, 0));
    TRY(content_reader_open(turn->history->objects, outcome->entry->hash, &reader));
    int result = strip_source(turn, content_reader_source(reader), dry_run, outcome);
    content_reader_close(reader);
    return result;
}

static int note_dropped(struct optimizer_pruning *pruning, const struct outcome *outcome)
{
    version_numbers *dropped = &pruning->dropped;
    uint32_t number = outcome->entry->version;
    return outcome->fate == OPTIMIZER_NONE || (dropped->count && *VEC_LAST(dropped) == number)
               ? 0
               : VEC_PUSH(dropped, number);
}

struct batch {
    struct outcome outcomes[FILES_PER_COMMIT];
    size_t count;
};

static void batch_clear(struct batch *batch)
{
    while (batch->count)
        buf_free(&batch->outcomes[--batch->count].cut_out);
}

/* Asked again under the lease: a version may have been tagged meanwhile. */
static int commit_locked(struct history *history, struct optimizer_pruning *pruning,
                         struct batch *batch)
{
    AUTO_FREE struct standing *standings = standings_make(history);
    if (!standings)
        return -ENOMEM;
    for (struct outcome *each = batch->outcomes; each < batch->outcomes + batch->count; each++)
        if (may_lose_state(history, pruning, standings, each->entry))
            TRY(stage_optimizer(history, each->entry, each->fate, each->rest,
                                buf_text(&each->cut_out)));
        else
            each->fate = OPTIMIZER_NONE;
    return history_commit(history);
}

static int commit_batch(struct turn *turn, struct optimizer_pruning *pruning, struct batch *batch)
{
    if (batch->count && !pruning->dry_run) {
        TRY(lease_check(&turn->lease));
        TRY(history_lock(turn->history, true));
        int result = commit_locked(turn->history, pruning, batch);
        history_unlock(turn->history);
        TRY(result);
    }
    for (size_t i = 0; i < batch->count; i++)
        TRY(note_dropped(pruning, &batch->outcomes[i]));
    batch_clear(batch);
    return 0;
}

int optimizer_prune(struct turn *turn, struct optimizer_pruning *pruning)
{
    AUTO_VEC entries found = {0};
    CLEANUP(batch_clear) struct batch batch = {0};
    TRY(list_candidates(turn->history, pruning, &found));
    uint64_t gone = 0;
    for (size_t i = 0; i < found.count; i++) {
        /* All files of a version lose theirs together. */
        if (gone >= pruning->bytes && i && found.items[i]->version != found.items[i - 1]->version)
            break;
        struct outcome *outcome = &batch.outcomes[batch.count++];
        *outcome = (struct outcome){.entry = found.items[i]};
        int result = strip_entry(turn, pruning->dry_run, outcome);
        if (result < 0)
            buf_free(&batch.outcomes[--batch.count].cut_out);
        else
            gone += outcome->bytes;
        /* What is damaged is for `verify`, and what is not ours to read is for its owner. */
        bool failed = result < 0 && result != -EBADMSG && result != -ENOENT && result != -EACCES;
        /* A rest is recorded at once, since the next is built on it. */
        if (failed || batch.count == FILES_PER_COMMIT ||
            (result == 0 && outcome->fate == OPTIMIZER_CUT_OUT))
            TRY(commit_batch(turn, pruning, &batch));
        if (failed)
            return result;
    }
    return commit_batch(turn, pruning, &batch);
}
