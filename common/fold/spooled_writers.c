#include "fold/spooled_writers.h"

#include "fold/heartbeats.h"
#include "spool/losses.h"
#include "spool/markers.h"
#include "store/keeper_notices.h"
#include "store/log/store_clock.h"
#include "store/settings.h"
#include "sys/notice.h"
#include "sys/text.h"

#include <stdio.h>

#define NAMES_TOLD 6

struct loss {
    const char *host;
    size_t files, changes;
    uint64_t bytes;
    strings names;
};

static void loss_free(struct loss *loss)
{
    strings_free(&loss->names);
}

static bool is_landing(const struct logged *logged)
{
    return (logged->event.flags & EVENT_DRAINED) && logged->event.state < EVENT_DONE;
}

const struct logged *spooled_first_of(const struct log *log, const struct logged *first)
{
    VEC_EACH (logged, &log->events)
        if ((logged_waits_in_spool(logged) || is_landing(logged)) &&
            (!first || logged->event.ended < first->event.ended))
            first = logged;
    return first;
}

enum spooled_standing spooled_standing_of(const struct logged *logged, const struct logged *first)
{
    const struct event *event = &logged->event;
    if (event_is_open_announcement(event) && !logged_waits_in_spool(logged))
        return STANDS_UNSEEN;
    if (!first || logged == first || event_is_inert(event) || event->ended < first->event.ended)
        return STANDS_AS_LOGGED;
    return event->began < first->event.ended ? STANDS_PENDING : STANDS_UNSEEN;
}

/* Whatever its own clock says, a later writer then comes after the loss. */
static int64_t time_of_loss(const struct store *store)
{
    int64_t now = MAX(store_clock_read(store), clock_wall()) + 1;
    store_clock_write(store, now);
    return now;
}

static int take_declared_loss(const struct store *store, struct log *log)
{
    int64_t first = INT64_MAX, last = 0;
    VEC_EACH (logged, &log->events)
        if (logged_is_declared_lost(logged)) {
            first = MIN(first, logged->event.ended);
            last = MAX(last, logged->event.ended);
        }
    if (!last)
        return 0;
    TRY(loss_record_declared(store, log->id, first, time_of_loss(store)));
    markers_remove_of(store, log->id, last);
    log->given_up = true;
    return 0;
}

/* A drainer logs a change and then looks for the loss. So one of the two sees the other. */
static int give_up(const struct store *store, struct logs *logs, struct log *log)
{
    const struct logged *first = spooled_first_of(log, NULL);
    TRY(loss_record(store, log->id, first ? first->event.ended : log->drained,
                    time_of_loss(store)));
    TRY(logs_read_again(store, logs, log));
    markers_remove_of(store, log->id, INT64_MAX);
    log->spooled = false;
    log->given_up = true;
    return 0;
}

/* The one that the drainer had begun to log may have landed. */
static bool is_lost(const struct log *log, const struct event *event)
{
    bool landed = event->ended == log->drained;
    if (!(event->flags & EVENT_SPOOLED) || !(event->flags & EVENT_RESOLVED))
        return false;
    for (size_t i = 0; landed && i < log->events.count; i++) {
        const struct event *made = &log->events.items[i].event;
        landed = !(made->flags & EVENT_DRAINED) || made->ended != event->ended ||
                 !(made->flags & EVENT_RESOLVED) || made->state == EVENT_DONE;
    }
    return !landed;
}

static int add_to_loss(const struct log *log, struct loss *loss)
{
    VEC_EACH (logged, &log->events) {
        const struct event *event = &logged->event;
        if (!is_lost(log, event))
            continue;
        loss->host = log->origin.host;
        loss->changes++;
        if (event->kind != EVENT_SAVE || !S_ISREG(event->after.mode) ||
            (event->flags & EVENT_UNNAMED && !strchr(event->path, '/')))
            continue;
        loss->files++;
        loss->bytes += event->after.size;
        if (!(event->flags & EVENT_MINOR) && !strings_have(&loss->names, event->path))
            TRY(strings_add(&loss->names, event->path));
    }
    return 0;
}

static void tell_loss(const struct history *history, const struct loss *loss, bool aloud)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "'%s': ", history->store.dir_path);
    if (loss->files)
        buf_printf(&text, "%zu save%s (%s)", loss->files, loss->files == 1 ? "" : "s",
                   text_size(loss->bytes).text);
    else
        buf_printf(&text, "%zu change%s of names", loss->changes, loss->changes == 1 ? "" : "s");
    buf_printf(&text, " had not drained from the spool of host '%s', and %s lost",
               loss->host ? loss->host : "unknown",
               (loss->files ? loss->files : loss->changes) == 1 ? "is" : "are");
    for (size_t i = 0; i < MIN(loss->names.count, NAMES_TOLD); i++)
        buf_printf(&text, "%s'%s'", i ? ", " : ": ", loss->names.items[i]);
    buf_puts(&text, loss->names.count > NAMES_TOLD ? ", ..." : "");
    if (aloud)
        notice(NOTICE_LOSS, "%s", buf_text(&text));
    AUTO_BUF struct buf line = {0};
    text_escape(&line, buf_text(&text));
    keeper_notices_post(&history->store, buf_text(&line));
    loss_news_post(&history->store, &text);
}

/* Another user's spool cannot be seen, but while it drains its keeper beats. */
static bool may_drain_unseen(const struct history *history, const struct log *log)
{
    return log->local && log->spool_user != geteuid() &&
           clock_age(heartbeat_read(&history->store, log->process.host).time) < settings()->timeout;
}

static bool run_spans_hosts(const struct logs *logs, const struct log *log)
{
    VEC_EACH (other, &logs->all)
        if (str_equal((*other)->run, log->run) &&
            !host_equal((*other)->process.host, log->process.host))
            return true;
    return false;
}

void spooled_writers_report(const struct history *history, const struct logs *logs,
                            struct undrained *undrained)
{
    *undrained = (struct undrained){0};
    VEC_EACH (each, &logs->all) {
        const struct log *log = *each;
        bool ended = log->ended || log->exited, here = log->spool_here || log->local;
        if (!log->spooled)
            continue;
        if (here) {
            undrained->here =
                undrained->here || !settings()->spool ||
                (ended && (history_awaits_recovery(history) || run_spans_hosts(logs, log)));
            continue;
        }
        if (ended || !undrained->ended_by)
            snprintf(undrained->host, sizeof undrained->host, "%s",
                     log->origin.host ? log->origin.host : "unknown");
        VEC_EACH (logged, &log->events)
            undrained->ended_by = MAX(undrained->ended_by, ended ? logged->event.ended + 1 : 0);
    }
}

int spooled_writers_judge(struct history *history, struct logs *logs, bool decide)
{
    VEC_EACH (each, &logs->all) {
        struct log *log = *each;
        TRY(take_declared_loss(&history->store, log));
        if (!log->spooled || log->fate != FATE_DEAD)
            continue;
        if (decide && !may_drain_unseen(history, log))
            TRY(give_up(&history->store, logs, log));
        else
            log->fate = decide ? FATE_ALIVE : FATE_UNSURE;
    }
    return 0;
}

int spooled_writers_tell_losses(const struct history *history, const struct logs *logs, bool aloud)
{
    CLEANUP(loss_free) struct loss loss = {0};
    VEC_EACH (log, &logs->all)
        if ((*log)->given_up)
            TRY(add_to_loss(*log, &loss));
    if (loss.changes)
        tell_loss(history, &loss, aloud);
    return 0;
}
