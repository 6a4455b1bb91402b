#include "store/log/event.h"

#include "store/names.h"

static const char *const KINDS[] = {"save", "delete", "symlink", "folder", "found", "read", "wipe"};
static const char *const STATES[] = {"open", "intent", "done", "failed", "cancelled", "left"};

void event_put(struct buf *out, const struct event *event)
{
    record_begin(out, "event");
    record_put_number(out, "n", (int64_t)event->number);
    record_put_text(out, "kind", KINDS[event->kind]);
    record_put_text(out, "state", STATES[event->state]);
    record_put_text(out, "path", event->path);
    record_put_number(out, "flags", event->flags);
    record_put_number(out, "began", event->began);
    record_put_number(out, "ended", event->ended);
    record_put_number(out, "time", event->time);
    record_put_text(out, "staged", event->staged);
    record_put_text(out, "link", event->link);
    stamp_put(out, "before", &event->before);
    stamp_put(out, "after", &event->after);
    if (event->flags & EVENT_COPIED)
        record_put_hash(out, "before_hash", event->before_hash);
    if (event->flags & EVENT_HASHED)
        record_put_hash(out, "hash", event->hash);
    record_end(out);
}

bool event_get(const struct record *record, struct event *event)
{
    int kind = record_word(record, "kind", KINDS, COUNT_OF(KINDS));
    int state = record_word(record, "state", STATES, COUNT_OF(STATES));
    if (!str_equal(record->type, "event") || kind < 0 || state < 0 ||
        record_number(record, "n") < 1)
        return false;
    *event = (struct event){
        .number = record_number(record, "n"),
        .kind = kind,
        .state = state,
        .flags = record_number(record, "flags"),
        .began = record_number(record, "began"),
        .ended = record_number(record, "ended"),
        .time = record_number(record, "time"),
        .path = record_text(record, "path"),
        .staged = record_text(record, "staged"),
        .link = record_text(record, "link"),
        .before = stamp_get(record, "before"),
        .after = stamp_get(record, "after"),
    };
    record_hash(record, "before_hash", &event->before_hash);
    record_hash(record, "hash", &event->hash);
    if (event->staged && (!str_starts(event->staged, STAGED_PREFIX) || strchr(event->staged, '/')))
        return false;
    return path_is_versionable(event->path) && (event->kind != EVENT_SYMLINK || event->link);
}
