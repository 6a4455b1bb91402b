#include "upkeep/drain/turn.h"

#include "spool/drainer.h"
#include "spool/owners.h"
#include "spool/spool_notices.h"
#include "store/log/log_append.h"
#include "store/settings.h"
#include "sys/nfs.h"
#include "sys/notice.h"
#include "sys/path.h"

/* A drainer's events are numbered from here, so that their writer can go on with its own. */
#define FIRST_NUMBER ((uint64_t)1 << 40)
#define LOG_MAX GIB

/* A store is proof enough, since a container has other mount points. */
int drain_turn_check_filesystem(const struct drain_turn *turn)
{
    const struct spool_entry *entry = &turn->entry;
    int mounted = store_exists(entry->dir) ? true : spool_entry_is_mounted(entry);
    return mounted ? MIN(mounted, 0) : -ENODEV;
}

static const struct spool *told;

static void pass_notice(enum notice_level level, const char *line)
{
    (void)level;
    spool_notices_post(told, line);
}

int drain_turn_begin(struct drain_turn *turn)
{
    const struct spool_entry *entry = &turn->entry;
    drainer_tell_turn(turn->claim, entry->id);
    told = turn->spool;
    notice_listen(pass_notice, NOTICE_WARNING);
    TRY(owner_become(turn->spool, entry->owner, &turn->launch));
    settings_in_force.background = false;
    turn->proxy = (struct writer_proxy){owner_process(entry), buf_text(&turn->launch), entry->began,
                                        entry->ended, entry->time};
    writer_log_act_for(&turn->proxy);
    TRY(drain_turn_check_filesystem(turn));
    int result = entry->log ? store_open(entry->dir, false, &turn->store) : 0;
    if (result < 0)
        store_close(&turn->store);
    return result == -ENOENT ? 0 : result;
}

void drain_turn_end(struct drain_turn *turn)
{
    if (turn->entry.id)
        drainer_tell_turn(turn->claim, 0);
    writer_log_act_for(NULL);
    store_close(&turn->store);
    arena_free(&turn->texts);
    buf_free(&turn->launch);
}

typedef VEC(struct event) events;

/* Keeps the last record of each of the drainers' events that has not ended. */
static int note_event(events *open, const struct event *event)
{
    VEC_EACH (earlier, open)
        if (earlier->number == event->number) {
            *earlier = open->items[--open->count];
            break;
        }
    return event->state < EVENT_DONE ? VEC_PUSH(open, *event) : 0;
}

int drain_turn_take_over_log(struct drain_turn *turn, bool landed)
{
    const struct spool_entry *entry = &turn->entry;
    if (!entry->log || writer_log_goes_on_with(entry->dir, entry->log))
        return 0;
    AUTO_BUF struct buf text = {0}, endings = {0};
    AUTO_VEC events open = {0};
    AUTO_FREE char *name = path_join(FOLDER_LOGS, entry->log);
    TRY(name ? file_load_at(turn->store.root, name, LOG_MAX, &text) : -ENOMEM);
    struct record_reader reader = {.text = text.data, .length = text.length};
    uint64_t last = FIRST_NUMBER;
    struct event event;
    for (struct record record; record_next(&reader, &record);)
        if (event_get(&record, &event) && event.number > FIRST_NUMBER) {
            last = MAX(last, event.number);
            TRY(note_event(&open, &event));
        }
    VEC_EACH (each, &open) {
        each->state = landed || each->ended != entry->ended ? EVENT_DONE : EVENT_CANCELLED;
        event_put(&endings, each);
    }
    if (open.count)
        TRY(log_append(&turn->store, entry->log, &endings));
    return writer_log_take_over(entry->dir, entry->log, last);
}

int drain_turn_mark_locked(struct drain_turn *turn, unsigned set, unsigned cleared)
{
    const struct spool_entry *now = queue_find(turn->spool->queue, turn->entry.id);
    if (!now)
        return -ENOENT;
    turn->entry.flags = (now->flags | set) & ~cleared;
    return queue_put(turn->spool->queue, turn->spool->root, &turn->entry);
}

void drain_turn_tell(const struct drain_turn *turn, const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    spool_notices_post(turn->spool, buf_text(&text));
}
