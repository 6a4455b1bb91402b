#include "tests/unit/sets/story.h"

#include "sets/experiments.h"
#include "sets/numbering.h"
#include "sets/parts.h"
#include "sets/pointers.h"
#include "sets/replay.h"
#include "store/names.h"
#include "sys/path.h"

#define WRITERS_MAX 64
#define MUST(call) ((call) < 0 ? abort() : (void)0)

struct teller {
    struct telling telling;
    struct arena arena;
    acts told, reads, versions;
    struct map files; /* each path's last save or reading, unless it was deleted */
    struct run_writer writers[WRITERS_MAX];
    bool ended[WRITERS_MAX];
    uint32_t writer, writer_count, version;
    uint64_t run;
    int64_t now;
};

static void read_suffix(char *path, struct act *act)
{
    char *mark = path + strcspn(path, ":*\"'");
    if (*mark == ':')
        act->holds.epoch = strtod(mark + 1, NULL);
    if (*mark == '"' || *mark == '\'')
        act->holds.text = mark + 1;
    act->holds.part = *mark == '\''       ? PART_POINTER
                      : strchr(mark, '*') ? PART_EVERYTHING
                                          : PART_OTHER;
    pointer_read_step(&act->holds);
    bool checkpoint = *mark != '\'';
    *mark = '\0';
    if (act->kind != ACT_FOLDER && !(checkpoint && name_classify(path_base(path)) >= NAME_WEAK))
        act->flags |= EVENT_MINOR;
}

static void add_act(struct teller *teller, char *word)
{
    static const char SIGNS[] = {
        [ACT_SAVED] = ' ',  [ACT_FAILED] = '!', [ACT_PENDING] = '?', [ACT_DELETED] = '-',
        [ACT_FOLDER] = '+', [ACT_WIPE] = ' ',   [ACT_READ] = '<',    '\0'};
    const char *sign = strchr(SIGNS, *word);
    struct act act = {sign ? (enum act_kind)(sign - SIGNS) : ACT_SAVED,
                      .holds = NO_CONTENT_FACTS,
                      .ranked = teller->writers[teller->writer].ranked,
                      .writer = teller->writer,
                      .process = teller->writer + 1,
                      .run = teller->run,
                      .began = teller->now};
    word += sign != NULL;
    act.flags = *word == '>' ? EVENT_MOVED : *word == '&' ? EVENT_APPENDED : 0;
    act.path = word += act.flags != 0;
    act.ended = teller->now += MILLISECOND;
    read_suffix(word, &act);
    act.content = act.holds.text ? strlen(act.holds.text) + strtoull(act.holds.text, NULL, 36)
                                 : (uint64_t)act.ended;
    AUTO_FREE char *plain = strndup(act.path, strlen(act.path) - str_ends(act.path, "/"));
    uintptr_t run_of_file = (uintptr_t)map_get(&teller->files, plain);
    act.fresh = !run_of_file;
    act.own = run_of_file == teller->run;
    act.source = (void *)(uintptr_t)(teller->told.count + teller->reads.count); // NOLINT
    if (act.kind != ACT_FAILED && act.kind != ACT_PENDING)
        MUST(map_put(&teller->files, act.path,
                     (void *)(uintptr_t)(act.kind == ACT_DELETED ? 0 : teller->run))); // NOLINT
    MUST(VEC_PUSH(act.kind == ACT_READ ? &teller->reads : &teller->told, act));
}

static void end_writer(struct teller *teller, uint32_t index, enum writer_state state)
{
    teller->writers[index].state = state;
    teller->writers[index].last_seen = teller->now;
    teller->ended[index] = true;
}

static void read_word(struct teller *teller, char *word)
{
    if (*word == '~') {
        teller->now += strtol(word + 1, NULL, 10) * MILLISECOND;
    } else if (*word == '@') {
        teller->writer = strtol(word + 1, &word, 10) % WRITERS_MAX;
        teller->writer_count = MAX(teller->writer_count, teller->writer + 1);
        if (*word == '=') {
            teller->writers[teller->writer].ranked = true;
            teller->writers[teller->writer].rank = strtol(word + 1, NULL, 10);
        }
    } else if (*word == '|') {
        teller->run++;
    } else if (str_equal(word, ".exit") || str_equal(word, ".stop") || str_equal(word, ".kill")) {
        end_writer(teller, teller->writer,
                   word[1] == 'e'   ? WRITER_EXITED
                   : word[1] == 's' ? WRITER_STOPPED
                                    : WRITER_FAILED);
    } else if (*word) {
        add_act(teller, word);
    }
}

static void name_acts(struct teller *teller, acts *list, bool numbered_experiments)
{
    VEC_EACH (act, list)
        MUST(name_facts_of(act->path, act->kind == ACT_FOLDER || str_ends(act->path, "/"),
                           numbered_experiments, &teller->arena, &act->name));
}

static void name_all(struct teller *teller)
{
    AUTO_VEC acts all = {0};
    enum numbering numbering;
    VEC_EACH (act, &teller->reads)
        MUST(VEC_PUSH(&all, *act));
    VEC_EACH (act, &teller->told)
        MUST(VEC_PUSH(&all, *act));
    name_acts(teller, &all, false);
    MUST(numbering_judge(all.items, all.count, false, &numbering));
    name_acts(teller, &teller->told, numbering);
    name_acts(teller, &teller->reads, numbering);
}

static void add_word(struct buf *out, const char *prefix, const char *word)
{
    buf_printf(out, "%s%s%s", out->length ? " " : "", prefix, word);
}

static void make_version(struct teller *teller, const struct job_facts *facts,
                         const struct set *set)
{
    teller->version++;
    VEC_EACH (read, &teller->reads)
        if (read->run == facts->acts->run && !read->version) {
            read->version = teller->version;
            MUST(VEC_PUSH(&teller->versions, *read));
        }
    EACH_ACT (act, facts, set->extent) {
        MUST(VEC_PUSH(&teller->versions, *act));
        VEC_LAST(&teller->versions)->version = teller->version;
    }
}

static int note_set(const struct job_facts *facts, const struct set *set, void *context)
{
    struct teller *teller = context;
    struct telling *telling = &teller->telling;
    size_t count = 0;
    bool broken = false;
    EACH_ACT (act, facts, set->extent) {
        count++;
        if (set->state == SET_OPEN || act->kind == ACT_FAILED || !act->group ||
            act->group->reason.judgement != JUDGED_BROKEN)
            continue;
        broken = true;
        if (set->last) {
            add_word(&telling->back, "", act->path);
            buf_printf(&telling->places, "%zu ", (size_t)(uintptr_t)act->source);
        }
    }
    buf_printf(&telling->sets, "%s%zu%s", telling->sets.length ? " " : "", count,
               set->state == SET_OPEN ? "?"
               : broken               ? "!"
                                      : "");
    VEC_EACH (group, &set->groups.all)
        if (set->last && (*group)->reason.judgement != JUDGED_WHOLE)
            add_word(&telling->rules, (*group)->reason.judgement == JUDGED_BROKEN ? "" : "~",
                     RULE_NAMES[(*group)->reason.rule]);
    make_version(teller, facts, set);
    return 0;
}

static void list_experiments(struct teller *teller)
{
    CLEANUP(experiments_free) struct experiments experiments = {0};
    AUTO_MAP struct map listed = {0};
    MUST(experiments_derive(teller->versions.items, teller->versions.count, &experiments));
    VEC_EACH (act, &teller->versions) {
        if (act->kind != ACT_SAVED || !act_is_major(act) || map_get(&listed, act->path))
            continue;
        MUST(map_put(&listed, act->path, act));
        add_word(&teller->telling.experiments, "", act->path);
        buf_printf(&teller->telling.experiments, "=%u", series_of(&experiments, act)->experiment);
    }
}

struct telling story_tell(const struct story *story)
{
    struct teller teller = {.writer_count = 1, .run = 1};
    for (size_t i = 0; i < WRITERS_MAX; i++)
        teller.writers[i] = (struct run_writer){.host = story->many_hosts ? i : 0, .rank = NO_RANK};
    for (char *rest = arena_text(&teller.arena, story->words), *word;
         (word = strsep(&rest, " \n"));)
        read_word(&teller, word);
    for (uint32_t i = 0; i < teller.writer_count; i++)
        if (!teller.ended[i])
            end_writer(&teller, i, story->end);
    name_all(&teller);
    AUTO_REPLAY struct replay replay = {teller.told.items, teller.told.count,
                                        teller.writers,    teller.writer_count,
                                        story->declared,   story->idle_seconds * SECOND,
                                        note_set,          .context = &teller};
    MUST(replay_run(&replay));
    list_experiments(&teller);
    VEC_FREE(&teller.told);
    VEC_FREE(&teller.reads);
    VEC_FREE(&teller.versions);
    map_free(&teller.files);
    arena_free(&teller.arena);
    return teller.telling;
}

void telling_free(struct telling *telling)
{
    struct buf *all[] = {&telling->sets, &telling->rules, &telling->back, &telling->places,
                         &telling->experiments};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        buf_free(all[i]);
}
