#include "fold/evidence/experiment_index.h"

#include "fold/evidence/acts.h"
#include "fold/live_files.h"
#include "frameworks/frameworks.h"
#include "ledger/dropped_state.h"
#include "sets/experiments.h"
#include "sets/numbering.h"
#include "sets/parts.h"

#define FOLDERS_LOOKED_INTO 4

static int add_reading(struct history *history, const struct entry *read, uint32_t version,
                       acts *list)
{
    struct act act;
    if (!read)
        return 0;
    TRY(act_of_entry(history, read, &act));
    act.kind = ACT_READ;
    act.version = version;
    return VEC_PUSH(list, act);
}

/* A ledger without groups has no readings. There, a run that begins in an old experiment resumed
 * it. */
static const struct entry *inferred_reading(const struct history *history,
                                            const struct version *version)
{
    for (uint32_t number = version->number - 1;
         version->recorded_experiment && version->run && number; number--) {
        const struct version *before = history_version(history, number);
        if (!before || before->kind != VERSION_SAVE ||
            before->recorded_experiment != version->recorded_experiment)
            continue;
        VEC_EACH (entry, &before->changes)
            if (entry_is_checkpoint(*entry))
                return run_key(before->run) == run_key(version->run) ? NULL : *entry;
    }
    return NULL;
}

/* What was read, saved and found, in order. */
static int gather_saves(struct history *history, bool numbered_only, acts *list)
{
    const struct reading *reading = history->readings.items,
                         *readings_end = reading + history->readings.count;
    uint32_t experiments_recorded = 0;
    VEC_EACH (each, &history->versions) {
        const struct version *version = *each;
        if (!version || version->kind > VERSION_ADOPT)
            continue;
        for (; reading < readings_end && reading->version <= version->number; reading++)
            TRY(add_reading(history,
                            track_at(history_track(history, reading->path), version->number - 1),
                            version->number, list));
        if (version->recorded_experiment <= experiments_recorded && version->kind == VERSION_SAVE)
            TRY(add_reading(history, inferred_reading(history, version), version->number, list));
        experiments_recorded = MAX(experiments_recorded, version->recorded_experiment);
        VEC_EACH (entry, &version->changes) {
            struct act act;
            if ((*entry)->type == ENTRY_GONE || (*entry)->type == ENTRY_FOLDER ||
                (numbered_only && !numbered_folder_of((*entry)->track->path, false)))
                continue;
            TRY(act_of_entry(history, *entry, &act));
            TRY(VEC_PUSH(list, act));
        }
    }
    return 0;
}

static bool has_experiment_mark(const struct history *history, const acts *list)
{
    const char *last = NULL;
    size_t looked = 0;
    for (size_t i = list->count; i-- > 0 && looked < FOLDERS_LOOKED_INTO;) {
        const char *path = list->items[i].path;
        size_t length = numbered_folder_of(path, false);
        if (!length || (last && strncmp(last, path, length + 1) == 0))
            continue;
        last = path;
        looked++;
        EACH_FRAMEWORK (row) {
            struct stamp stamp;
            AUTO_FREE char *mark = row->experiment_mark ? str_format("%.*s/%s", (int)length, path,
                                                                     row->experiment_mark)
                                                        : NULL;
            if (mark && live_stamp(history, mark, &stamp) == 0 && stamp.mode)
                return true;
        }
    }
    return false;
}

int experiments_judge_numbering(struct history *history, const acts *more)
{
    AUTO_VEC acts list = {0};
    TRY(gather_saves(history, true, &list));
    VEC_EACH (act, more)
        if (!act->version)
            TRY(VEC_PUSH(&list, *act));
    enum numbering numbering;
    TRY(numbering_judge(list.items, list.count, has_experiment_mark(history, &list), &numbering));
    bool changed = !numbering != !TAKE(history->numbering, numbering);
    if (changed)
        acts_forget_names(history);
    return changed;
}

/* A sidecar is of the experiment that it was saved with. A version is of its first checkpoint's,
 * but one that found the files of several is of none. */
static int place_version(struct history *history, struct version *version)
{
    bool several = false;
    uint32_t of_the_rest = 0;
    version->experiment = 0;
    VEC_EACH (each, &version->changes) {
        struct entry *entry = *each;
        struct act act;
        TRY(act_of_entry(history, entry, &act));
        const struct series *series = series_of(&history->experiments, &act);
        entry->experiment = series ? series->experiment : UINT32_MAX;
        if (!series)
            of_the_rest =
                of_the_rest || !entry->previous ? of_the_rest : entry->previous->experiment;
        else if (act.kind != ACT_SAVED)
            of_the_rest = entry->experiment ? entry->experiment : of_the_rest;
        else if (!version->experiment)
            version->experiment = entry->experiment;
        else
            several |= entry->experiment && entry->experiment != version->experiment;
    }
    const struct version *like =
        history_version(history, version->base ? version->base : version->source);
    if (!version->experiment)
        version->experiment = of_the_rest ? of_the_rest : like ? like->experiment : 0;
    if (several && version->kind == VERSION_ADOPT)
        version->experiment = 0;
    VEC_EACH (entry, &version->changes)
        if ((*entry)->experiment == UINT32_MAX)
            (*entry)->experiment = version->experiment;
    return 0;
}

/* Any version follows those that are of no experiment. */
static int mark_followed(struct history *history)
{
    AUTO_FREE bool *seen = calloc(history->experiments.count + 1, sizeof *seen);
    if (!seen)
        return -ENOMEM;
    uint32_t scope = history->scope ? experiment_of_folder(history, history->scope) : 0;
    for (uint32_t number = history_count(history); number; number--) {
        struct version *version = history_version(history, number);
        if (!version)
            continue;
        version->followed = TAKE(seen[version->experiment], true);
        version->hidden = history->scope && version->experiment != scope;
        seen[0] = true;
    }
    return 0;
}

int experiments_update(struct history *history)
{
    if (history->derived == history_count(history)) {
        if (TAKE(history->dropped_marked, history->dropped.count) != history->dropped.count)
            history_mark_dropped(history);
        return 0;
    }
    AUTO_VEC acts list = {0};
    TRY(experiments_judge_numbering(history, &list));
    TRY(gather_saves(history, false, &list));
    experiments_free(&history->experiments);
    TRY(experiments_derive(list.items, list.count, &history->experiments));
    VEC_EACH (version, &history->versions)
        if (*version)
            TRY(place_version(history, *version));
    TRY(mark_followed(history));
    history->derived = history_count(history);
    history_mark_dropped(history);
    return 0;
}

uint32_t experiment_owning(const struct history *history, const char *path)
{
    const struct track *track = history_track(history, path);
    return track && track->entries.count ? (*VEC_LAST(&track->entries))->experiment : 0;
}

uint32_t experiment_of_folder(const struct history *history, const char *folder)
{
    AUTO_FREE char *key = history->numbering ? str_format("%s/", folder) : NULL;
    const struct series *series = map_get(&history->experiments.by_key, key);
    return series && series->experiment_folder ? series->experiment : 0;
}

uint32_t experiment_of_run(const struct history *history, const char *run)
{
    const struct version *version = map_get(&history->runs, run);
    return version ? version->experiment : 0;
}

struct version *experiment_last_complete(const struct history *history, uint32_t experiment,
                                         uint32_t before)
{
    for (uint32_t number = MIN(before - 1, history_count(history)); number; number--) {
        struct version *version = history_version(history, number);
        if (version && !version->incomplete &&
            (version->experiment == experiment || version->experiment == 0))
            return version;
    }
    return NULL;
}

uint32_t experiment_newest(const struct history *history, uint32_t experiment)
{
    for (uint32_t number = history_count(history); number; number--) {
        const struct version *version = history_version(history, number);
        if (version && (version->experiment == experiment || !version->experiment || !experiment))
            return number;
    }
    return 0;
}

const struct entry *experiment_previous_of_role(struct history *history, const struct entry *entry)
{
    enum { VERSIONS_SEARCHED = 32 };
    if (entry->previous && entry->previous->type == ENTRY_FILE)
        return entry->previous;
    const char *role = track_role(history, entry->track)->name;
    for (uint32_t back = 1; strchr(role, '#') && back <= VERSIONS_SEARCHED && back < entry->version;
         back++) {
        const struct version *version = history_version(history, entry->version - back);
        for (size_t i = version ? version->changes.count : 0; i-- > 0;) {
            const struct entry *other = version->changes.items[i];
            if (other->type == ENTRY_FILE &&
                str_equal(track_role(history, other->track)->name, role))
                return other;
        }
    }
    return NULL;
}
