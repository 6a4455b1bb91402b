#include "fold/evidence/acts.h"

#include "fold/evidence/saved_contents.h"
#include "frameworks/frameworks.h"
#include "sets/parts.h"
#include "sys/path.h"
#include "sys/text.h"

#include <signal.h>

#define FLAGS_KEPT (EVENT_MINOR | EVENT_MOVED | EVENT_WHOLE | EVENT_APPENDED | EVENT_CONTINUES)
#define STATUS_SIGNALLED 128

uint64_t run_key(const char *run)
{
    return run ? hash64(run, strlen(run)) | 1 : 0;
}

uint64_t process_key(const struct process *process)
{
    uint64_t words[] = {process->host.boot, process->host.space, process->pid, process->start};
    return hash64(words, sizeof words) >> 24 | 1;
}

static uint64_t digest_of(struct hash hash)
{
    uint64_t digest;
    memcpy(&digest, hash.bytes, sizeof digest);
    return digest;
}

int act_of_entry(struct history *history, const struct entry *entry, struct act *act)
{
    struct track *track = entry->track;
    const struct version *version = history_version(history, entry->version);
    bool folder = track->entries.items[0]->type == ENTRY_FOLDER;
    if (!track->naming.role.name) {
        struct name_facts naming;
        TRY(name_facts_of(track->path, folder, history->numbering, &history->arena, &naming));
        track->naming = naming;
    }
    *act = (struct act){entry->type == ENTRY_GONE     ? ACT_DELETED
                        : entry->type == ENTRY_FOLDER ? ACT_FOLDER
                                                      : ACT_SAVED,
                        track->path,
                        track->naming,
                        entry->act_summary.holds,
                        .content = entry->type == ENTRY_FILE ? digest_of(entry->hash) : 0,
                        .flags = entry->act_summary.flags,
                        .fresh = !entry->previous || entry->previous->type == ENTRY_GONE,
                        .ranked = version->ranked,
                        .process = entry->act_summary.process,
                        .run = run_key(version->run),
                        .version = entry->version,
                        .began = entry->act_summary.began,
                        .ended = entry->act_summary.ended,
                        .source = (void *)entry};
    if (entry->type == ENTRY_SYMLINK) {
        act->holds.part = PART_POINTER;
        act->holds.text = entry->link;
    }
    if (act->holds.part == PART_SHARD && !act->name.step_folder)
        act_make_shard(act);
    return 0;
}

int acts_of_version(struct history *history, const struct version *version, acts *list)
{
    VEC_EACH (entry, &version->changes) {
        struct act act;
        TRY(act_of_entry(history, *entry, &act));
        if (act.kind != ACT_FOLDER)
            TRY(VEC_PUSH(list, act));
    }
    return 0;
}

static enum act_kind kind_of(const struct event *event)
{
    static const enum act_kind KINDS[] = {[EVENT_DELETE] = ACT_DELETED,
                                          [EVENT_FOLDER] = ACT_FOLDER,
                                          [EVENT_READ] = ACT_READ,
                                          [EVENT_WIPE] = ACT_WIPE};
    return event->state == EVENT_FAILED ? ACT_FAILED
           : event->state != EVENT_DONE ? ACT_PENDING
                                        : KINDS[event->kind];
}

static void read_content_facts(struct history *history, const struct event *event, struct act *act)
{
    if (event->kind == EVENT_SYMLINK)
        act->holds = (struct content_facts){PART_POINTER, NAN, NAN, .text = event->link};
    if (event->kind != EVENT_SAVE || !(event->flags & EVENT_HASHED))
        return;
    act->content = digest_of(event->hash);
    struct entry saved = {.type = ENTRY_FILE, .stamp = event->after, .hash = event->hash};
    const struct file_summary *file_summary =
        act->name.part == PART_SHARD ? NULL : file_summary_of(history, event->path, &saved);
    act->holds = file_summary ? file_summary->holds : NO_CONTENT_FACTS;
    if (framework_with(TRAIT_NO_PROGRESS, path_base(event->path)))
        act->holds.epoch = act->holds.step = NAN;
}

int act_of_logged(struct history *history, struct logged *logged, struct arena *arena,
                  struct act *act)
{
    const struct event *event = &logged->event;
    struct run_writer writer = writer_of(logged->log);
    *act = (struct act){kind_of(event),
                        event->path,
                        .holds = NO_CONTENT_FACTS,
                        .flags = event->flags,
                        .fresh = !event->before.mode && !(event->flags & EVENT_BLIND),
                        .ranked = writer.ranked,
                        .writer = logged->log->index,
                        .process = process_key(&logged->log->process),
                        .run = run_key(logged->log->run),
                        .began = event->began,
                        .ended = event->ended,
                        .source = logged};
    TRY(name_facts_of(event->path, event->kind == EVENT_FOLDER || S_ISDIR(event->before.mode),
                      history->numbering, arena, &act->name));
    if (act->kind == ACT_SAVED)
        read_content_facts(history, event, act);
    if (writer.rank > 0 && number_is_unlabelled(act) && act->name.role.count == writer.rank)
        act_make_shard(act);
    /* Until it is done, a delete or a temp file says only that the writer is busy. */
    if (act->kind == ACT_PENDING && (event->kind != EVENT_SAVE || (event->flags & EVENT_UNNAMED))) {
        act->flags |= EVENT_MINOR;
        act->name.step_folder = 0;
    }
    return 0;
}

struct act_summary act_summary_of(const struct act *act)
{
    return (struct act_summary){act->process, act->began, act->ended, act->flags & FLAGS_KEPT,
                                act->holds};
}

static enum writer_state state_of(const struct log *log)
{
    bool writing = log_is_active(log);
    VEC_EACH (logged, &log->events)
        writing |= log->fate != FATE_DEAD && logged->event.state == EVENT_LEFT;
    if (writing || !log->exited)
        return writing ? WRITER_ALIVE : WRITER_FAILED;
    bool signalled = log->status > STATUS_SIGNALLED && log->status < STATUS_SIGNALLED + NSIG;
    return !log->status ? WRITER_EXITED : signalled ? WRITER_STOPPED : WRITER_FAILED;
}

struct run_writer writer_of(const struct log *log)
{
    /* A batch script has a rank too, and passes it on to all that it starts. */
    bool ranked = !log->root.pid && log->ranks != 1;
    uint64_t rank;
    bool has_rank = ranked && log->origin.rank && text_parse_count(log->origin.rank, &rank);
    return (struct run_writer){state_of(log),
                               log->last_seen,
                               hash64(&log->process.host, sizeof log->process.host),
                               ranked,
                               has_rank ? (int64_t)(rank & INT32_MAX) : NO_RANK,
                               .veteran = log->taken.count,
                               .node = run_key(log->node),
                               .attempt = run_key(log->attempt)};
}

void acts_forget_names(struct history *history)
{
    VEC_EACH (track, &history->tracks)
        (*track)->naming.role.name = NULL;
    map_free(&history->by_role);
    history->indexed = history->derived = 0;
}
