#include "ledger/flagged_groups.h"

#include "store/folder_names.h"

/* Of thousands of shards, the first few stand for the rest. */
#define ROLES_COMPARED 8

static void close_at(struct history *history, size_t index)
{
    struct flagged_group **items = history->flagged_groups.items;
    memmove(items + index, items + index + 1,
            (--history->flagged_groups.count - index) * sizeof *items);
}

static void close_flagged_group(struct history *history, const struct flagged_group *flagged)
{
    for (size_t i = history->flagged_groups.count; i-- > 0;)
        if (history->flagged_groups.items[i] == flagged)
            close_at(history, i);
}

static void close_recorded_experiment(struct history *history, uint32_t experiment)
{
    for (size_t i = history->flagged_groups.count; experiment && i-- > 0;)
        if (history_version(history, history->flagged_groups.items[i]->last)->recorded_experiment ==
            experiment)
            close_at(history, i);
}

static int add_flagged_group(struct history *history, struct version *version,
                             struct flagged_group flagged)
{
    struct flagged_group *kept = arena_alloc(&history->arena, sizeof *kept);
    if (!kept)
        return -ENOMEM;
    *kept = flagged;
    kept->first = version->first;
    kept->last = version->number;
    kept->index = version->flagged ? version->flagged->index + 1 : 0;
    kept->next = TAKE(version->flagged, kept);
    if (flagged.reason.judgement == JUDGED_BROKEN && !version->lacks)
        version->lacks = flagged.reason.lacks;
    return VEC_PUSH(&history->flagged_groups, kept);
}

static int add_member(struct flagged_group *flagged, struct entry *entry)
{
    entry->flagged = flagged;
    return VEC_PUSH(&flagged->tracks, entry->track);
}

int flagged_groups_read_group(struct history *history, const struct record *record)
{
    struct version *version = history_version(history, record_number(record, "n"));
    int rule = record_word(record, "rule", RULE_NAMES, RULE_COUNT);
    struct flagged_group flagged = {
        .reason = {record_number(record, "doubtful") ? JUDGED_DOUBTFUL : JUDGED_BROKEN,
                   rule < 0 ? RULE_RECORDED : rule, record_text(record, "lacks"),
                   record_text(record, "layout"), (unsigned)record_number(record, "had"),
                   (unsigned)record_number(record, "of"), record_text(record, "file")},
        .orphaned = record_number(record, "orphaned"),
        .numbered = record_number(record, "numbered"),
        .experiment_folder = (uint32_t)record_number(record, "home"),
        .spread = record_number(record, "spread"),
        .torn = record_number(record, "torn")};
    return version ? add_flagged_group(history, version, flagged) : 0;
}

int flagged_groups_read_member(struct history *history, const struct record *record)
{
    const struct version *version = history_version(history, record_number(record, "n"));
    struct flagged_group *flagged = version ? version->flagged : NULL;
    const struct track *track = history_track(history, record_text(record, "path"));
    struct entry *entry =
        flagged && track && track->entries.count ? *VEC_LAST(&track->entries) : NULL;
    for (; entry && entry->version > flagged->last; entry = entry->previous)
        if (!entry->minor)
            close_flagged_group(history, flagged);
    return entry && entry->version >= flagged->first && entry->flagged != flagged
               ? add_member(flagged, entry)
               : 0;
}

int flagged_groups_read_settled(struct history *history, const struct record *record)
{
    const struct version *version = history_version(history, record_number(record, "n"));
    for (struct flagged_group *flagged = version ? version->flagged : NULL; flagged;
         flagged = flagged->next)
        if (flagged->index == record_number(record, "group"))
            close_flagged_group(history, flagged);
    close_recorded_experiment(history, (uint32_t)record_number(record, "line"));
    return 0;
}

bool flagged_group_has_role(struct history *history, const struct flagged_group *flagged,
                            struct track *track)
{
    for (size_t i = 0; i < MIN(flagged->tracks.count, ROLES_COMPARED); i++) {
        struct track *member = flagged->tracks.items[i];
        if (member == track ||
            (flagged->numbered &&
             strncmp(member->path, track->path, flagged->experiment_folder) == 0 &&
             str_equal(track_role(history, member)->name, track_role(history, track)->name)))
            return true;
    }
    return false;
}

int flagged_groups_note_entry(struct history *history, struct entry *entry)
{
    const struct version *version = history_version(history, entry->version);
    const struct flagged_group *own = entry->previous ? entry->previous->flagged : NULL;
    for (size_t i = history->flagged_groups.count; i-- > 0;) {
        struct flagged_group *flagged = history->flagged_groups.items[i];
        bool mended = version->kind == VERSION_RECOVERY || version->kind == VERSION_ROLLBACK;
        bool replaces =
            own && flagged == own && (!entry->minor || flagged->tracks.count == 1 || mended);
        if (flagged->last >= entry->version ||
            !(replaces || (entry_is_checkpoint(entry) && version->kind != VERSION_RECOVERY &&
                           flagged_group_has_role(history, flagged, entry->track))))
            continue;
        if (flagged->torn && flagged->numbered && !replaces)
            flagged->outlived = true;
        else
            close_at(history, i);
    }
    /* Such a ledger has no proof against a whole file under a new name outside a step folder. */
    enum folder_class class;
    bool inferred = version->recorded_experiment && version->flagged;
    bool is_new = entry->type != ENTRY_GONE && (!entry->previous || !entry->previous->type);
    return inferred && (!is_new ||
                        stored_step_folder(entry->track->path, entry->type == ENTRY_FOLDER, &class))
               ? add_member(version->flagged, entry)
               : 0;
}

int flagged_groups_infer(struct history *history, const struct record *record,
                         struct version *version)
{
    close_recorded_experiment(history, version->recorded_experiment);
    struct flagged_group flagged = {
        .reason = {.judgement = JUDGED_BROKEN, .rule = RULE_RECORDED, .lacks = version->lacks},
        .orphaned = record_number(record, "orphaned")};
    return version->kind == VERSION_SAVE && version->incomplete
               ? add_flagged_group(history, version, flagged)
               : 0;
}
