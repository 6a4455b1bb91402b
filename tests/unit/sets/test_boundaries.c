/* Where sets end, and which of them are broken. */
#include "tests/unit/sets/story.h"

#include <criterion/criterion.h>

#define PAIR "model.pt optimizer.pt "
#define TRAINER(n)                                                 \
    "+checkpoint-" n " checkpoint-" n "/config.json checkpoint-" n \
    "/model.safetensors checkpoint-" n "/training_args.bin "
#define MARKED(n) TRAINER(n) "checkpoint-" n "/trainer_state.json "
#define SHARDS "@0 __0_0.distcp @1 __1_0.distcp @0 "
#define KILLED .end = WRITER_FAILED
#define EXITED .end = WRITER_EXITED
#define ALIVE(seconds) .end = WRITER_ALIVE, .idle_seconds = seconds

struct row {
    const char *what;
    struct story story;
    const char *sets;
};

static void check(const struct row *rows, size_t count)
{
    for (const struct row *row = rows; row < rows + count; row++) {
        AUTO_TELLING struct telling told = story_tell(&row->story);
        cr_expect_str_eq(buf_text(&told.sets), row->sets, "%s: got '%s', not '%s'", row->what,
                         buf_text(&told.sets), row->sets);
    }
}

Test(sets, names_end_a_set)
{
    static const struct row ROWS[] = {
        {"a role repeats", {PAIR PAIR PAIR, EXITED}, "2 2 2"},
        {"a long pause inside",
         {"model.pt ~395 optimizer.pt ~17 model.pt ~395 optimizer.pt", EXITED},
         "2 2"},
        {"and names that say nothing", {"a.pt ~395 b.pt ~17 a.pt ~395 b.pt", EXITED}, "2 2"},
        {"a stall among shards", {"rank0.pt ~9000 rank1.pt rank0.pt rank1.pt", EXITED}, "2 2"},
        {"a new role that leads", {"a.pt ~60000 ema.pt a.pt", EXITED}, "1 2"},
        {"a best that leads", {"last.pt ~60000 best.pt last.pt ~60000 last.pt", EXITED}, "1 2 1"},
        {"a clock that jumps a century", {"a.pt ~5 best.pt ~3000000000000 a.pt", EXITED}, "2 1"},
        {"the next trial of a sweep", {"a.pt a.pt b.pt b_opt.pt b.pt b_opt.pt", EXITED}, "1 1 2 2"},
        {"after a short save", {"a.pt b.pt ~50 b.pt ~50 a.pt b.pt", EXITED}, "2 1 2"},
        {"or by its keys", {"a.pt:1 b.pt:1 b.pt:2 a.pt:3 b.pt:3", EXITED}, "2 1 2"},
        {"threads in any order", {"a.pt b.pt ~50 b.pt a.pt", EXITED}, "2 2"},
        {"a pointer that leads", {"now'm-1.pt m-1.pt now'm-2.pt m-2.pt", EXITED}, "2 2"},
        {"a best that follows",
         {"m-1.pt m-best.pt ~900 m-2.pt ~900 m-3.pt m-best.pt", EXITED},
         "2 1 2"},
        {"the number changes",
         {"model-1.pt optimizer-1.pt optimizer-2.pt model-2.pt", EXITED},
         "2 2"},
        {"rotation after",
         {MARKED("1") MARKED("2") "-checkpoint-1/optimizer.pt " MARKED("3"), EXITED},
         "5 6 5"},
        {"rotation before", {"m-1.pt -m-1.pt m-2.pt -m-2.pt m-3.pt", EXITED}, "1 2 2"},
        {"a rename that publishes",
         {"new.pt ->new.pt >model.pt new.pt ->new.pt >model.pt", EXITED},
         "3 3"},
        {"a rename that rotates", {"last.pt ->last.pt >prev.pt last.pt", EXITED}, "1 3"},
        {"a sidecar first", {"meta.json model.pt meta.json model.pt", EXITED}, "2 2"},
        {"a stall before a sidecar with the set's number",
         {"m-1.pt ~900 s-1.json m-2.pt s-2.json", EXITED},
         "2 2"},
        {"or with its key", {"m.pt:1 ~900 s.json:1 m.pt:2 s.json:2", EXITED}, "2 2"},
        {"one with the next number leads", {"m-1.pt ~900 s-2.json m-2.pt", EXITED}, "1 2"},
        {"and one with the next key", {"m.pt:1 ~900 s.json:2 m.pt:2", EXITED}, "1 2"},
        {"a marker written twice", {"a.pt latest latest ~50 a.pt latest latest", EXITED}, "3 3"},
        {"a failed save tried again", {"model.pt !optimizer.pt optimizer.pt", EXITED}, "3"},
        {"the next has begun", {PAIR "?model.pt", ALIVE(0)}, "2 0?"},
        {"an append that may add nothing", {"a.pt ?&a.pt", ALIVE(0)}, "1?"},
    };
    check(ROWS, COUNT_OF(ROWS));
}

Test(sets, a_pause_ends_a_set_only_when_it_is_far_longer_than_any_inside)
{
    static const struct row ROWS[] = {
        {"just saved", {PAIR PAIR, ALIVE(0)}, "2 2?"},
        {"quiet", {PAIR PAIR, ALIVE(2)}, "2 2"},
        {"slow by habit",
         {"model.pt ~3000 optimizer.pt model.pt ~3000 optimizer.pt", ALIVE(20)},
         "2 2?"},
        {"a role is to come", {PAIR "model.pt", ALIVE(30)}, "2 1?"},
        {"and never comes", {PAIR "model.pt", ALIVE(600)}, "2 1"},
        {"a marker is to come", {MARKED("1") TRAINER("2"), ALIVE(9000)}, "5 4?"},
        {"a file is being written", {"model.pt ?other.pt", ALIVE(9000)}, "1?"},
    };
    check(ROWS, COUNT_OF(ROWS));
}

Test(sets, a_set_is_incomplete_on_evidence)
{
    static const struct row ROWS[] = {
        {"killed between two", {PAIR "model.pt", KILLED}, "2 1!"},
        {"any role, after three", {"a.pt b.pt a.pt b.pt a.pt b.pt a.pt", KILLED}, "2 2 2 1!"},
        {"a caught failure", {PAIR "model.pt !optimizer.pt", EXITED}, "2 2!"},
        {"of the first file", {PAIR "!model.pt optimizer.pt", EXITED}, "2 2!"},
        {"in mid-run", {PAIR "model.pt !optimizer.pt " PAIR, EXITED}, "2 2! 2"},
        {"the first of a later run", {PAIR ".exit | @1 model.pt", KILLED}, "2 1!"},
        {"a named set", {"a.pt", KILLED, .declared = "a.pt:b.pt"}, "1!"},
        {"Trainer's first", {TRAINER("1"), KILLED}, "4!"},
        {"no marker", {MARKED("1") TRAINER("2") "~90000", KILLED}, "5 4!"},
        {"an empty step folder", {MARKED("1") "+checkpoint-2", KILLED}, "5 1!"},
        {"the only one deleted", {"m-1.pt -m-1.pt !m-2.pt", KILLED}, "1 2!"},
        {"shards without metadata", {SHARDS ".metadata ~50 " SHARDS, KILLED}, "3 2!"},
    };
    check(ROWS, COUNT_OF(ROWS));
}

Test(sets, without_evidence_it_is_complete)
{
    static const struct row ROWS[] = {
        {"best is never expected",
         {"a.pt best.pt a.pt best.pt a.pt best.pt a.pt", KILLED},
         "2 2 2 1"},
        {"nor does its failure count", {"a.pt best.pt a.pt !best.pt", KILLED}, "2 2"},
        {"a model alone, then exit 0", {PAIR PAIR PAIR "model.pt", EXITED}, "2 2 2 1"},
        {"an optimizer now and then",
         {PAIR "model.pt model.pt " PAIR "model.pt", KILLED},
         "2 1 1 2 1"},
        {"a role seen once", {"a.pt ema.pt a.pt", KILLED}, "2 1"},
        {"two programs of one launch",
         {"@0 a.pt @1 b.pt @0 a.pt @1 b.pt @0 a.pt @1 b.pt @0 a.pt", KILLED},
         "1 1 1 1 1 1 1"},
        {"a pointer that is a step behind", {"m-1.pt latest\"m-1.pt m-2.pt", KILLED}, "2 1"},
        {"no marker, then exit 0", {MARKED("1") TRAINER("2"), EXITED}, "5 4"},
        {"Trainer's files without Trainer", {TRAINER("1") TRAINER("2"), KILLED}, "4 4"},
        {"a plain rm", {"m-1.pt -m-1.pt", EXITED}, "1 1"},
    };
    check(ROWS, COUNT_OF(ROWS));
}

Test(sets, ranks_that_run_ahead_of_each_other_share_their_sets)
{
    static const struct row ROWS[] = {
        {"by step",
         {"@0 step_1/rank0.pt step_2/rank0.pt @1 step_1/rank1.pt step_2/rank1.pt", EXITED},
         "2 2"},
        {"in place", {"@0 rank0.pt rank0.pt @1 rank1.pt rank1.pt", EXITED}, "2 2"},
        {"a slow one is waited for",
         {"@0 rank0.pt @1 rank1.pt @0 rank0.pt rank0.pt", ALIVE(0)},
         "2 1?"},
        {"a dead one is missed",
         {"@0 rank0.pt @1 rank1.pt @0 rank0.pt rank0.pt", KILLED},
         "2 1! 1!"},
        {"clocks an hour apart",
         {"@0 rank0.pt ~3600000 @1 rank1.pt @0 rank0.pt @1 rank1.pt", EXITED, .many_hosts = true},
         "2 2"},
    };
    check(ROWS, COUNT_OF(ROWS));
}

/* One run of random shape, and the sets that it must give. */
struct shape {
    unsigned seed;
    int roles, style, checkpoints;
};

static void add_checkpoint(struct shape *shape, int number, int files, struct buf *words)
{
    static const char *const ROLES[] = {"model", "optimizer", "scheduler", "rng_state", "scaler"};
    static const char *const STYLES[] = {"%1$s.pt", "%1$s-%2$d.pt", "step_%2$d/%1$s.pt"};
    for (int i = 0; i < files; i++) {
        buf_printf(words, " ~%d ", rand_r(&shape->seed) % 3 ? rand_r(&shape->seed) % 400 : 0);
        buf_printf(words, STYLES[shape->style], ROLES[i], number);
    }
}

Test(sets, any_pauses_give_one_set_a_checkpoint_and_any_kill_is_judged_rightly)
{
    for (unsigned seed = 1; seed <= 3000; seed++) {
        struct shape shape = {.seed = seed};
        shape.roles = 1 + rand_r(&shape.seed) % 5;
        shape.style = rand_r(&shape.seed) % 3;
        shape.checkpoints = 1 + rand_r(&shape.seed) % 8;
        AUTO_BUF struct buf words = {0}, expected = {0};
        for (int number = 1; number <= shape.checkpoints; number++) {
            add_checkpoint(&shape, number, shape.roles, &words);
            buf_printf(&expected, "%d ", shape.roles);
        }
        int last = 1 + rand_r(&shape.seed) % shape.roles;
        bool killed = rand_r(&shape.seed) % 2;
        add_checkpoint(&shape, shape.checkpoints + 1, last, &words);
        buf_printf(&expected, "%d%s", last, killed && last < shape.roles ? "!" : "");
        AUTO_TELLING struct telling told =
            story_tell(&(struct story){words.data, .end = killed ? WRITER_FAILED : WRITER_EXITED});
        cr_assert_str_eq(told.sets.data, expected.data, "seed %u: %s gives '%s'", seed, words.data,
                         told.sets.data);
    }
}

Test(sets, in_any_story_each_act_is_in_exactly_one_set)
{
    static const char *const WORDS[] = {"model.pt",    "optimizer.pt", "best.pt",   "m-1.pt",
                                        "m-2.pt",      "!model.pt",    "-model.pt", "->m-1.pt",
                                        ">prev.pt",    "meta.json",    "+step_1",   "step_1/a.pt",
                                        "step_2/a.pt", "-step_1/a.pt", "@0",        "@1",
                                        "@2",          "~5",           "~900"};
    for (unsigned seed = 1; seed <= 5000; seed++) {
        AUTO_BUF struct buf words = {0};
        unsigned state = seed;
        long left = 0;
        for (int count = 1 + rand_r(&state) % 30; count--;) {
            const char *word = WORDS[rand_r(&state) % COUNT_OF(WORDS)];
            left += *word != '@' && *word != '~';
            buf_printf(&words, "%s ", word);
        }
        AUTO_TELLING struct telling told = story_tell(
            &(struct story){words.data, .end = seed % 2 ? WRITER_FAILED : WRITER_EXITED});
        cr_assert_null(strchr(buf_text(&told.sets), '?'), "seed %u: %s", seed, words.data);
        for (char *at = told.sets.data; at && *at; at += strspn(at, "! "))
            left -= strtol(at, &at, 10);
        cr_assert_eq(left, 0, "seed %u: %s", seed, words.data);
    }
}
