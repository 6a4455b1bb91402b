#include "fold/evidence/neighbours.h"

#include "fold/evidence/acts.h"
#include "fold/live_files.h"
#include "sets/parts.h"
#include "store/place.h"
#include "store/space/removed_dirs.h"
#include "sys/path.h"

#include <stdio.h>

#define VERSIONS_REPLAYED 32
#define ENTRIES_MAX 4096
#define PARENT_SIBLINGS_MAX 64
#define NEIGHBOURS_MAX 1024
/* A store that was idle for this long before our last few saves has no part in them. */
#define IDLE_MAX (3600 * SECOND)

struct search {
    struct neighbourhood *hood;
    struct history *own;
    strings runs;
    int64_t since, until;
    uid_t owner;
    struct map writers; /* from a process to its index, plus one */
};

static void search_free(struct search *search)
{
    strings_free(&search->runs);
    map_free(&search->writers);
}

static void neighbour_close(struct neighbour *neighbour)
{
    logs_free(&neighbour->logs);
    history_cleanup(&neighbour->history);
}

/* Its keeper may move events from the logs to the ledger between our reading the two. */
static int read_neighbour(const char *dir, struct neighbour *neighbour)
{
    TRY(history_open(dir, false, &neighbour->history));
    for (size_t seen = SIZE_MAX; seen != neighbour->history->segments.count;) {
        seen = neighbour->history->segments.count;
        TRY(logs_load(neighbour->history, &neighbour->logs));
        TRY(history_refresh(neighbour->history));
    }
    return 0;
}

static bool shares_a_run(const struct search *search, const struct neighbour *neighbour)
{
    VEC_EACH (run, &search->runs) {
        bool shared = map_get(&neighbour->history->runs, *run);
        VEC_EACH (log, &neighbour->logs.all)
            shared |= str_equal((*log)->run, *run);
        VEC_EACH (failure, &neighbour->history->failures)
            shared |= str_equal(failure->run, *run);
        if (shared)
            return true;
    }
    return false;
}

/* A folder that a run has saved to and then removed was its scratch space. */
static bool was_scratch_space(const struct search *search, const struct neighbour *neighbour)
{
    const struct history *history = neighbour->history;
    const struct version *before =
        history->last_wipe ? history_version(history, history->last_wipe - 1) : NULL;
    bool wiped = before && before->run && strings_have(&search->runs, before->run);
    VEC_EACH (log, &neighbour->logs.all) {
        bool saved = map_get(&history->runs, (*log)->run);
        VEC_EACH (logged, &(*log)->events) {
            wiped |= saved && logged->event.kind == EVENT_WIPE &&
                     strings_have(&search->runs, (*log)->run);
            saved |= logged->event.kind == EVENT_SAVE;
        }
    }
    return wiped;
}

/* Each event that ends rewrites the clock, and a writer's first makes its log. */
static bool was_in_use(const struct search *search, const char *store)
{
    struct stamp logs, clock;
    AUTO_CLOSE int root = dir_open_at(AT_FDCWD, store);
    return root >= 0 && stamp_at(root, FOLDER_LOGS, &logs) == 0 && logs.uid == search->owner &&
           stamp_at(root, FILE_CLOCK, &clock) == 0 && MAX(logs.mtime, clock.mtime) >= search->since;
}

/* Takes the neighbour over. Of a directory and its copies only one counts: our own, or else the
 * original. */
static int add_neighbour(struct neighbourhood *hood, struct neighbour *neighbour)
{
    neighbour->first_save = first_save_of(neighbour->history, &neighbour->logs);
    VEC_EACH (known, &hood->all) {
        if (!first_saves_match(&(*known)->first_save, &neighbour->first_save))
            continue;
        bool old = holds_original_files((*known)->history, &(*known)->logs),
             new = holds_original_files(neighbour->history, &neighbour->logs),
             own = known == hood->all.items;
        hood->unsure |= old == new || (own && new);
        if (!own && !old && new)
            neighbour = TAKE(*known, neighbour);
        neighbour_close(neighbour);
        return 0;
    }
    return VEC_PUSH(&hood->all, neighbour);
}

static int try_directory(struct search *search, const char *dir)
{
    struct neighbourhood *hood = search->hood;
    AUTO_FREE char *store = dir ? store_path_for(dir) : NULL;
    if (!store || str_equal(dir, search->own->store.dir_path) || hood->all.count > NEIGHBOURS_MAX ||
        !was_in_use(search, store))
        return store ? 0 : -ENOMEM;
    AUTO_FREE char *real = realpath(dir, NULL);
    struct neighbour *neighbour = arena_alloc(&hood->arena, sizeof *neighbour);
    if (!neighbour)
        return -ENOMEM;
    TRY(VEC_RESERVE(&hood->all, hood->all.count + 1));
    int result = real && str_equal(real, dir) ? read_neighbour(dir, neighbour) : -ENOENT;
    if (result == 0 && shares_a_run(search, neighbour) && !was_scratch_space(search, neighbour))
        return add_neighbour(hood, neighbour);
    neighbour_close(neighbour);
    return result == -ENOMEM ? result : 0;
}

/* Each entry of `folder`, or with `inner`, the directory of that name in it. */
static int try_entries(struct search *search, const char *folder, const char *inner, size_t most)
{
    AUTO_STRINGS strings names = {0};
    if (dir_list_at(AT_FDCWD, folder, &names) == -ENOMEM)
        return -ENOMEM;
    for (size_t i = 0; names.count <= most && i < names.count; i++) {
        if (*names.items[i] == '.' || place_classify(names.items[i]) == NAME_CHECKPOINT)
            continue;
        AUTO_FREE char *dir = str_format("%s/%s%s%s", folder[1] ? folder : "", names.items[i],
                                         inner ? "/" : "", inner ? inner : "");
        TRY(try_directory(search, dir));
    }
    return 0;
}

/* The parent, the children, the siblings, and namesakes as in models/a and optim/a. */
static int find_neighbours(struct search *search)
{
    const char *dir = search->own->store.dir_path;
    AUTO_FREE char *parent = path_folder(dir);
    AUTO_FREE char *above = parent ? path_folder(parent) : NULL;
    struct stamp stamp;
    if (!above)
        return -ENOMEM;
    TRY(try_entries(search, dir, NULL, ENTRIES_MAX));
    if (!parent[1] || path_is_temp_root(parent))
        return 0;
    TRY(try_directory(search, parent));
    TRY(try_entries(search, parent, NULL, ENTRIES_MAX));
    bool ours = above[1] && !path_is_temp_root(above) && stamp_at(AT_FDCWD, above, &stamp) == 0 &&
                stamp.uid == search->owner;
    return ours ? try_entries(search, above, path_base(dir), PARENT_SIBLINGS_MAX) : 0;
}

/* Paths in the timeline start at the folder that holds all the directories. */
static void choose_prefixes(struct neighbourhood *hood)
{
    const char *first = hood->all.items[0]->history->store.dir_path;
    size_t shared = strlen(first);
    VEC_EACH (neighbour, &hood->all) {
        const char *dir = (*neighbour)->history->store.dir_path;
        while (shared && (strncmp(dir, first, shared) != 0 || (dir[shared] && dir[shared] != '/') ||
                          (first[shared] && first[shared] != '/')))
            shared--;
    }
    VEC_EACH (neighbour, &hood->all) {
        const char *rest = (*neighbour)->history->store.dir_path + shared;
        (*neighbour)->prefix = rest + (*rest == '/');
    }
}

static const char *prefixed(struct neighbourhood *hood, const char *prefix, const char *path)
{
    AUTO_FREE char *whole = *prefix ? path_join(prefix, path) : strdup(path);
    return whole ? arena_text(&hood->arena, whole) : NULL;
}

/* `writer` is what is known of the act's writer, or NULL. */
static int add_act(struct search *search, struct act act, const struct run_writer *writer,
                   struct provenance from)
{
    struct neighbourhood *hood = search->hood;
    const char *prefix = from.neighbour->prefix;
    bool folder = str_ends(act.name.role.name, "/");
    char process[24];
    snprintf(process, sizeof process, "%llx", (unsigned long long)(act.process ^ act.run));
    if (!(act.writer = (uintptr_t)map_get(&search->writers, process))) {
        const char *key = arena_text(&hood->arena, process);
        TRY(VEC_PUSH(&hood->writers,
                     (struct run_writer){WRITER_GONE, act.ended, .ranked = act.ranked, NO_RANK}));
        act.writer = hood->writers.count;
        void *place = (void *)(uintptr_t)act.writer; // NOLINT(performance-no-int-to-ptr)
        if (!key)
            return -ENOMEM;
        TRY(map_put(&search->writers, key, place));
    }
    struct run_writer *known = &hood->writers.items[--act.writer];
    int64_t seen = MAX(known->last_seen, MAX(act.ended, writer ? writer->last_seen : 0));
    *known = writer ? *writer : *known;
    known->last_seen = seen;
    known->veteran = false;
    if (!(act.path = prefixed(hood, prefix, act.path)) ||
        !(act.source = arena_alloc(&hood->arena, sizeof from)) ||
        (act.holds.points && !(act.holds.points = prefixed(hood, prefix, act.holds.points))))
        return -ENOMEM;
    TRY(*prefix ? name_facts_of_neighbour(act.path, folder, &hood->arena, &act.name)
                : name_facts_of(act.path, folder, from.neighbour->history->numbering, &hood->arena,
                                &act.name));
    *(struct provenance *)act.source = from;
    act.version = 0;
    act.in_set = false;
    act.group = NULL;
    return VEC_PUSH(&hood->timeline, act);
}

static bool is_in_job(const struct job *job, uint32_t version)
{
    for (size_t i = 0; job && i < job->set.extent; i++)
        if (job->facts.acts[i].version == version)
            return true;
    return false;
}

static const struct run_writer *writer_in(const struct neighbour *neighbour, uint64_t process,
                                          struct run_writer *writer)
{
    VEC_EACH (log, &neighbour->logs.all)
        if (process_key(&(*log)->process) == process) {
            *writer = writer_of(*log);
            return writer;
        }
    return NULL;
}

/* What an earlier crash left broken shows no habit. */
static int add_versions(struct search *search, const struct neighbour *neighbour,
                        const struct job *job)
{
    struct history *history = neighbour->history;
    uint64_t current = run_key(search->runs.items[0]);
    for (uint32_t number = history_count(history), taken = 0; number && taken < VERSIONS_REPLAYED;
         number--) {
        const struct version *version = history_version(history, number);
        AUTO_VEC acts list = {0};
        if (!version || !version->run || version->time > search->until ||
            !strings_have(&search->runs, version->run) || is_in_job(job, number))
            continue;
        taken++;
        TRY(acts_of_version(history, version, &list));
        VEC_EACH (act, &list) {
            struct run_writer writer;
            if (act->run == current || !((const struct entry *)act->source)->flagged)
                TRY(add_act(search, *act, writer_in(neighbour, act->process, &writer),
                            (struct provenance){neighbour, number, NULL}));
        }
    }
    VEC_EACH (failure, &history->failures) {
        const struct act_summary *act_summary = &failure->act_summary;
        struct act act = {ACT_FAILED,
                          failure->path,
                          {.role.name = ""},
                          NO_CONTENT_FACTS,
                          .flags = act_summary->flags,
                          .process = act_summary->process,
                          .run = current,
                          .began = act_summary->began,
                          .ended = act_summary->ended};
        if (run_key(failure->run) == current && act_summary->ended <= search->until)
            TRY(add_act(search, act, NULL, (struct provenance){neighbour, 0, NULL}));
    }
    return 0;
}

/* No fold of that store has resolved what a dead writer left open. A save has happened if its file
 * has its name. */
static void guess_outcome(const struct neighbour *neighbour, struct event *event)
{
    struct stamp live;
    bool known = live_stamp(neighbour->history, event->path, &live) == 0;
    bool happened = event->kind == EVENT_DELETE ? !live.mode
                    : event->kind == EVENT_SAVE
                        ? event->state == EVENT_INTENT && stamp_unchanged(&live, &event->after)
                        : live.mode;
    event->state = known && happened           ? EVENT_DONE
                   : event->kind == EVENT_SAVE ? EVENT_FAILED
                                               : EVENT_CANCELLED;
}

static int add_logged(struct search *search, struct neighbour *neighbour)
{
    EACH_LOGGED (logged, &neighbour->logs) {
        struct run_writer writer = writer_of(logged->log);
        struct act act;
        if (writer.state != WRITER_ALIVE && logged->event.state < EVENT_DONE)
            guess_outcome(neighbour, &logged->event);
        if (event_is_inert(&logged->event) || logged->event.state == EVENT_LEFT ||
            logged->event.time > search->until || !strings_have(&search->runs, logged->log->run))
            continue;
        TRY(act_of_logged(neighbour->history, logged, &search->hood->arena, &act));
        TRY(add_act(search, act, &writer, (struct provenance){neighbour, 0, NULL}));
    }
    return 0;
}

static int by_time(const void *left, const void *right)
{
    const struct act *a = left, *b = right;
    if ((a->kind == ACT_PENDING) != (b->kind == ACT_PENDING))
        return a->kind == ACT_PENDING ? 1 : -1;
    return ORDER(a->ended, b->ended);
}

static int add_run(struct search *search, const char *run)
{
    return !run || strings_have(&search->runs, run) ? 0 : strings_add(&search->runs, run);
}

/* The runs and the stretch of time that matter. The first run is the one that is asked about. */
static int bound_search(struct search *search, uint32_t last, const struct job *job)
{
    const struct history *own = search->own;
    struct stat root;
    TRY(sys_result(fstat(own->store.root, &root)));
    search->owner = root.st_uid;
    search->since = job ? job->facts.acts->began : INT64_MAX;
    search->until = INT64_MAX;
    TRY(add_run(search, job ? job->run->name : NULL));
    for (uint32_t number = last, seen = 0; number && seen < VERSIONS_REPLAYED; number--, seen++) {
        const struct version *version = history_version(own, number);
        TRY(add_run(search, version ? version->run : NULL));
        search->since = version && seen < 3 ? MIN(search->since, version->time) : search->since;
    }
    const struct version *beyond = job ? NULL : history_version(own, last + 4);
    search->until = beyond ? beyond->time : search->until;
    search->since -= IDLE_MAX;
    return 0;
}

int neighbourhood_open(struct history *history, uint32_t last, struct job *job,
                       struct neighbourhood *hood)
{
    CLEANUP(search_free) struct search search = {hood, .own = history};
    struct neighbour *own = arena_alloc(&hood->arena, sizeof *own);
    if (!own)
        return -ENOMEM;
    TRY(VEC_PUSH(&hood->all, own));
    own->history = history;
    own->first_save = first_save_of(history, &(struct logs){0});
    TRY(bound_search(&search, last, job));
    if (search.runs.count)
        TRY(find_neighbours(&search));
    if (!search.runs.count || hood->all.count == 1)
        return 0;
    choose_prefixes(hood);
    VEC_EACH (neighbour, &hood->all) {
        TRY(add_versions(&search, *neighbour, *neighbour == own ? job : NULL));
        TRY(add_logged(&search, *neighbour));
    }
    if (job)
        EACH_ACT (act, &job->facts, job->set.extent)
            TRY(add_act(&search, *act, &job->facts.writers[act->writer],
                        (struct provenance){own, act->version, act}));
    VEC_SORT(&hood->timeline, by_time);
    hood->replay = (struct replay){hood->timeline.items,
                                   hood->timeline.count,
                                   hood->writers.items,
                                   hood->writers.count,
                                   job ? job->facts.declared : NULL,
                                   .idle = INT64_MAX / 4};
    return 0;
}

void neighbourhood_close(struct neighbourhood *hood)
{
    for (size_t i = 1; i < hood->all.count; i++)
        neighbour_close(hood->all.items[i]);
    VEC_FREE(&hood->all);
    VEC_FREE(&hood->timeline);
    VEC_FREE(&hood->writers);
    replay_free(&hood->replay);
    arena_free(&hood->arena);
}
