#include "fold/joint_saves.h"

static int compare_paths(const struct logged *a, const struct logged *b)
{
    int order = strcmp(a->event.path, b->event.path);
    return order ? order : strcmp(a->log->run, b->log->run);
}

static int compare_events(const void *left, const void *right)
{
    const struct logged *a = *(struct logged *const *)left, *b = *(struct logged *const *)right;
    int order = compare_paths(a, b);
    return order ? order : ORDER(a->event.began, b->event.began);
}

static bool is_in_place(const struct event *event)
{
    return event->kind == EVENT_SAVE && (event->flags & EVENT_IN_PLACE) &&
           event->state != EVENT_FAILED && !(event->flags & EVENT_RESOLVED);
}

/* The writer of a staged file learns only at its close that another has joined it. */
static bool may_be_joined(const struct logged *logged)
{
    const struct event *event = &logged->event;
    return is_in_place(event) || (event->kind == EVENT_SAVE && event->state == EVENT_OPEN &&
                                  logged->log->fate != FATE_DEAD);
}

static bool awaits_rest(const struct event *event)
{
    return event->state == EVENT_LEFT
               ? event->flags & EVENT_CUT
               : event->state == EVENT_DONE && !event->before.mode && !event->after.size;
}

static int64_t end_of(const struct event *event)
{
    return event->state < EVENT_DONE ? INT64_MAX : event->ended;
}

/* Returns the end of the events that are joint with `*first`. */
static struct logged **end_of_joint(struct logged **first, struct logged **end)
{
    const struct event *last = &(*first)->event;
    struct logged **next = first + 1;
    for (; next < end && may_be_joined(*first) && is_in_place(&(*next)->event); next++) {
        const struct event *event = &(*next)->event;
        if (event->began > end_of(last) && !awaits_rest(last))
            break;
        last = end_of(event) >= end_of(last) ? event : last;
    }
    return next;
}

/* A state that a later writer has copied before changing it is a version in its own right. */
static bool was_copied(const struct event *event, struct logged **first, struct logged **end)
{
    for (; first < end && event->after.size; first++)
        if (((*first)->event.flags & EVENT_COPIED) &&
            hash_equal((*first)->event.before_hash, event->hash))
            return true;
    return false;
}

static const struct event *last_done(struct logged **first, struct logged **end)
{
    const struct event *last = NULL;
    for (; first < end; first++)
        if ((*first)->event.state == EVENT_DONE && (!last || (*first)->event.ended >= last->ended))
            last = &(*first)->event;
    return last;
}

/* History may hold what is done by a link to the very file that another is still changing. */
static void wait_for_open_ones(struct logged **first, struct logged **end)
{
    bool open = false;
    for (struct logged **each = first; each < end; each++)
        open |= (*each)->event.state < EVENT_DONE && (*each)->log->fate != FATE_DEAD;
    for (struct logged **each = first; open && each < end; each++)
        if ((*each)->event.state == EVENT_DONE && !was_copied(&(*each)->event, first, end))
            (*each)->event.state = EVENT_LEFT;
}

static void cancel_all_but_last(struct logged **first, struct logged **end)
{
    const struct event *last = last_done(first, end);
    for (struct logged **each = first; last && each < end; each++) {
        struct event *event = &(*each)->event;
        bool stands =
            event->state == EVENT_DONE
                ? !hash_equal(event->hash, last->hash) && was_copied(event, first, end)
                : event->state != EVENT_LEFT || !stamp_unchanged(&event->after, &last->after);
        if (event != last && !stands)
            event->state = EVENT_CANCELLED;
    }
}

/* What the later ones found was the file half-written. */
static void share_predecessor(struct logged **first, struct logged **end)
{
    while (first < end && ((*first)->event.flags & EVENT_BLIND))
        first++;
    for (struct logged **each = first; each < end; each++) {
        const struct event *opener = &(*first)->event;
        struct event *event = &(*each)->event;
        if (event->flags & (EVENT_HELD | EVENT_BLIND))
            continue;
        event->before = opener->before;
        event->before_hash = opener->before_hash;
        event->flags = (event->flags & ~EVENT_COPIED) | (opener->flags & EVENT_COPIED);
        if (!(opener->flags & EVENT_APPENDED))
            event->flags &= ~EVENT_APPENDED;
    }
}

/* For the events of one path and run. One that was left to others is over once any is done. */
static void merge_path(struct logged **first, struct logged **end)
{
    for (struct logged **start = first, **next; start < end; start = next) {
        next = end_of_joint(start, end);
        wait_for_open_ones(start, next);
        cancel_all_but_last(start, next);
        share_predecessor(start, next);
    }
    const struct event *last = last_done(first, end);
    for (; last && first < end; first++)
        if ((*first)->event.state == EVENT_LEFT && (*first)->event.ended < last->ended)
            (*first)->event.state = EVENT_CANCELLED;
}

int joint_saves_merge(struct logs *logs)
{
    AUTO_VEC logged_list events = {0};
    bool any = false;
    EACH_LOGGED (logged, logs) {
        any |= is_in_place(&logged->event);
        if (!event_is_inert(&logged->event))
            TRY(VEC_PUSH(&events, logged));
    }
    if (!any)
        return 0;
    VEC_SORT(&events, compare_events);
    struct logged **end = events.items + events.count;
    for (struct logged **first = events.items, **next; first < end; first = next) {
        for (next = first + 1; next < end && compare_paths(*first, *next) == 0;)
            next++;
        merge_path(first, next);
    }
    return 0;
}
