#include "ledger/flagged_groups.h"

#include "store/names.h"

/* Of thousands of shards, the first few stand for the rest. */
#define ROLES_COMPARED 8

static void close_at(struct history *history, size_t index)
{
    struct breach **items = history->breaches.items;
    memmove(items + index, items + index + 1, (--history->breaches.count - index) * sizeof *items);
}

static void close_breach(struct history *history, const struct breach *breach)
{
    for (size_t i = history->breaches.count; i-- > 0;)
        if (history->breaches.items[i] == breach)
            close_at(history, i);
}

static void close_recorded_line(struct history *history, uint32_t line)
{
    for (size_t i = history->breaches.count; line && i-- > 0;)
        if (history_version(history, history->breaches.items[i]->last)->recorded_line == line)
            close_at(history, i);
}

static int add_breach(struct history *history, struct version *version, struct breach breach)
{
    struct breach *kept = arena_alloc(&history->arena, sizeof *kept);
    if (!kept)
        return -ENOMEM;
    *kept = breach;
    kept->first = version->first;
    kept->last = version->number;
    kept->index = version->breach ? version->breach->index + 1 : 0;
    kept->next = TAKE(version->breach, kept);
    if (breach.reason.judgement == JUDGED_BROKEN && !version->lacks)
        version->lacks = breach.reason.lacks;
    return VEC_PUSH(&history->breaches, kept);
}

static int add_member(struct breach *breach, struct entry *entry)
{
    entry->breach = breach;
    return VEC_PUSH(&breach->tracks, entry->track);
}

int breaches_apply_group(struct history *history, const struct record *record)
{
    struct version *version = history_version(history, record_number(record, "n"));
    int rule = record_word(record, "rule", RULE_NAMES, RULE_COUNT);
    struct breach breach = {
        .reason = {record_number(record, "doubtful") ? JUDGED_DOUBTFUL : JUDGED_BROKEN,
                   rule < 0 ? RULE_RECORDED : rule, record_text(record, "lacks"),
                   record_text(record, "layout"), (unsigned)record_number(record, "had"),
                   (unsigned)record_number(record, "of"), record_text(record, "file")},
        .orphaned = record_number(record, "orphaned"),
        .numbered = record_number(record, "numbered"),
        .home = (uint32_t)record_number(record, "home"),
        .spread = record_number(record, "spread")};
    return version ? add_breach(history, version, breach) : 0;
}

int breaches_apply_member(struct history *history, const struct record *record)
{
    const struct version *version = history_version(history, record_number(record, "n"));
    struct breach *breach = version ? version->breach : NULL;
    const struct track *track = history_track(history, record_text(record, "path"));
    struct entry *entry =
        breach && track && track->entries.count ? *VEC_LAST(&track->entries) : NULL;
    for (; entry && entry->version > breach->last; entry = entry->previous)
        if (!entry->minor)
            close_breach(history, breach);
    return entry && entry->version >= breach->first && entry->breach != breach
               ? add_member(breach, entry)
               : 0;
}

int breaches_apply_settled(struct history *history, const struct record *record)
{
    const struct version *version = history_version(history, record_number(record, "n"));
    for (struct breach *breach = version ? version->breach : NULL; breach; breach = breach->next)
        if (breach->index == record_number(record, "group"))
            close_breach(history, breach);
    close_recorded_line(history, (uint32_t)record_number(record, "line"));
    return 0;
}

bool breach_has_role(struct history *history, const struct breach *breach, struct track *track)
{
    for (size_t i = 0; i < MIN(breach->tracks.count, ROLES_COMPARED); i++) {
        struct track *member = breach->tracks.items[i];
        if (member == track ||
            (breach->numbered && strncmp(member->path, track->path, breach->home) == 0 &&
             str_equal(track_role(history, member)->name, track_role(history, track)->name)))
            return true;
    }
    return false;
}

int breaches_note_entry(struct history *history, struct entry *entry)
{
    const struct version *version = history_version(history, entry->version);
    const struct breach *own = entry->previous ? entry->previous->breach : NULL;
    for (size_t i = history->breaches.count; i-- > 0;) {
        const struct breach *breach = history->breaches.items[i];
        bool mended = version->kind == VERSION_RECOVERY || version->kind == VERSION_ROLLBACK;
        bool replaces =
            own && breach == own && (!entry->minor || breach->tracks.count == 1 || mended);
        if (breach->last < entry->version &&
            (replaces || (entry_is_checkpoint(entry) && version->kind != VERSION_RECOVERY &&
                          breach_has_role(history, breach, entry->track))))
            close_at(history, i);
    }
    /* Such a ledger has no proof against a whole file under a new name outside a step folder. */
    enum folder_class class;
    bool inferred = version->recorded_line && version->breach;
    bool is_new = entry->type != ENTRY_GONE && (!entry->previous || !entry->previous->type);
    return inferred && (!is_new ||
                        path_step_folder(entry->track->path, entry->type == ENTRY_FOLDER, &class))
               ? add_member(version->breach, entry)
               : 0;
}

int breaches_infer(struct history *history, const struct record *record, struct version *version)
{
    close_recorded_line(history, version->recorded_line);
    struct breach breach = {.reason = {JUDGED_BROKEN, RULE_RECORDED, version->lacks},
                            .orphaned = record_number(record, "orphaned")};
    return version->kind == VERSION_SAVE && version->incomplete
               ? add_breach(history, version, breach)
               : 0;
}
