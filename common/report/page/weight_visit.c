#include "report/page/weight_visit.h"

#include "fold/evidence/acts.h"
#include "fold/evidence/saved_contents.h"
#include "ledger/dropped_state.h"
#include "sets/parts.h"
#include "sets/weights.h"

typedef VEC(const struct entry *) entries;

struct visit {
    weight_visitor *visit;
    void *context;
    const char *path;
    size_t visited;
};

static int visit_file(const struct source *source, const struct contents *contents, void *context)
{
    struct visit *visit = context;
    struct weights weights = {0};
    int result = weights_find(contents, &weights);
    for (size_t i = 0; result == 0 && i < weights.tensors.count; i++) {
        const struct tensor *tensor = weights.tensors.items[i];
        if (!tensor->rank || !dtype_is_float(tensor->dtype) || dtype_values(tensor->dtype) > 1)
            continue;
        struct weight weight = {tensor->name + weights.wrapper, visit->path, source, tensor};
        visit->visited++;
        result = visit->visit(&weight, visit->context);
    }
    VEC_FREE(&weights.tensors);
    return result;
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp((*(const struct entry *const *)a)->track->path,
                      (*(const struct entry *const *)b)->track->path);
}

static int list_files(struct history *history, const struct version *version, bool copies,
                      entries *files)
{
    for (uint32_t number = version->first; number <= version->number; number++) {
        const struct version *part = history_version(history, number);
        for (size_t i = 0; part && i < part->changes.count; i++) {
            const struct entry *entry = part->changes.items[i];
            struct act act;
            if (!entry_is_checkpoint(entry) || !entry_stored_content(entry) ||
                part->experiment != version->experiment ||
                track_at(entry->track, version->number) != entry)
                continue;
            TRY(act_of_entry(history, entry, &act));
            if (part_of(&act) != PART_STATE && part_of(&act) != PART_OUTPUT &&
                (act.name.copy != 0) == copies)
                TRY(VEC_PUSH(files, entry));
        }
    }
    VEC_SORT(files, compare_paths);
    return 0;
}

static int visit_files(struct history *history, const struct version *version, bool copies,
                       struct visit *visit)
{
    AUTO_VEC entries files = {0};
    TRY(list_files(history, version, copies, &files));
    size_t chosen = MIN(files.count, WEIGHT_FILES_MAX);
    for (size_t i = 0; i < chosen; i++) {
        const struct entry *entry = files.items[spread_evenly(i, chosen, files.count)];
        visit->path = entry->track->path;
        if (saved_contents_examine(history, visit->path, entry, visit_file, visit) == -ENOMEM)
            return -ENOMEM;
    }
    return (int)(files.count - chosen);
}

int weights_visit(struct history *history, const struct version *version, weight_visitor *visitor,
                  void *context)
{
    struct visit visit = {visitor, .context = context};
    int result = visit_files(history, version, false, &visit);
    return result < 0 || visit.visited ? result : visit_files(history, version, true, &visit);
}
