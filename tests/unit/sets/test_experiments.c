#include "tests/unit/sets/story.h"

#include <criterion/criterion.h>

struct row {
    const char *what, *words, *experiments;
};

static void check(const struct row *rows, size_t count)
{
    for (const struct row *row = rows; row < rows + count; row++) {
        AUTO_TELLING struct telling told =
            story_tell(&(struct story){row->words, .end = WRITER_EXITED});
        cr_expect_str_eq(buf_text(&told.experiments), row->experiments, "%s: got '%s'", row->what,
                         buf_text(&told.experiments));
    }
}

Test(experiments, these_belong_together)
{
    static const struct row ROWS[] = {
        {"one process takes turns", "a.pt b.pt a.pt b.pt", "a.pt=1 b.pt=1"},
        {"now and then", "a.pt a.pt e-2.pt a.pt a.pt e-4.pt", "a.pt=1 e-2.pt=1 e-4.pt=1"},
        {"a final model", "a.pt a.pt ~9000 z.pt", "a.pt=1 z.pt=1"},
        {"ranks", "@0=0 a.pt @1=1 b.pt @0 a.pt @1 b.pt", "a.pt=1 b.pt=1"},
        {"ranks in folders", "@0=0 0/m.pt @1=1 1/m.pt @0 0/m.pt @1 1/m.pt", "0/m.pt=1 1/m.pt=1"},
        {"forked shards", "@0 rank0.pt @1 rank1.pt @0 rank0.pt @1 rank1.pt",
         "rank0.pt=1 rank1.pt=1"},
        {"short-lived children", "a.pt .exit @1 b.pt .exit @2 a.pt .exit @3 b.pt", "a.pt=1 b.pt=1"},
        {"a helper that saves the state", "a.pt @1 optim.pt @0 a.pt @1 optim.pt",
         "a.pt=1 optim.pt=1"},
        {"a launch that goes on", "m-1.pt .exit | @1 m-2.pt", "m-1.pt=1 m-2.pt=1"},
        {"or resumes", "a.pt a.pt .exit | @1 <a.pt b.pt b.pt", "a.pt=1 b.pt=1"},
        {"steps", "100/m.pt:0 200/m.pt:0 300/m.pt:1", "100/m.pt=1 200/m.pt=1 300/m.pt=1"},
        {"the last of them twice", "1/m.pt 2/m.pt 2/m.pt", "1/m.pt=1 2/m.pt=1"},
        {"epochs that are saved again", "m_1.pt:1 m_1.pt:2 m_2.pt:3 m_2.pt:4", "m_1.pt=1 m_2.pt=1"},
    };
    check(ROWS, COUNT_OF(ROWS));
}

Test(experiments, these_are_apart)
{
    static const struct row ROWS[] = {
        {"a notebook", "a.pt a.pt b.pt b.pt a.pt a.pt", "a.pt=1 b.pt=2"},
        {"a count that starts over", "a-1.pt a-2.pt ~9000 b-1.pt", "a-1.pt=1 a-2.pt=1 b-1.pt=2"},
        {"a script", "a.pt a.pt .exit @1 b.pt", "a.pt=1 b.pt=2"},
        {"side by side", "@0 a.pt @1 b.pt @0 a.pt @1 b.pt", "a.pt=1 b.pt=2"},
        {"a save each", "a.pt .exit @1 b.pt .exit", "a.pt=1 b.pt=2"},
        {"launches with one id",
         "@0=0 a0.pt @1=1 a1.pt @0 a0.pt .exit @1 a1.pt .exit @2=0 b0.pt @3=1 b1.pt",
         "a0.pt=1 a1.pt=1 b0.pt=2 b1.pt=2"},
        {"two from one base", "s.pt .exit | @1 <s.pt a.pt a.pt .exit | @2 <s.pt b.pt b.pt",
         "s.pt=1 a.pt=1 b.pt=2"},
        {"trials", "0/m.pt 0/m.pt 1/m.pt", "0/m.pt=1 1/m.pt=2"},
        {"trials in turn", "0/m.pt 1/m.pt 0/m.pt 1/m.pt", "0/m.pt=1 1/m.pt=2"},
        {"with steps inside", "0/epoch_1.pt 0/epoch_2.pt 1/epoch_1.pt",
         "0/epoch_1.pt=1 0/epoch_2.pt=1 1/epoch_1.pt=2"},
        {"written at once", "@0 0/m.pt @1 1/m.pt @0 0/opt.pt", "0/m.pt=1 1/m.pt=2 0/opt.pt=1"},
        {"steps that do not rise", "0/m.pt:9 1/m.pt:9", "0/m.pt=1 1/m.pt=2"},
        {"a launch each", "0/m.pt .exit | @1 1/m.pt", "0/m.pt=1 1/m.pt=2"},
        {"numbered files", "m_0.pt:1 m_0.pt:2 m_1.pt:1 m_1.pt:2", "m_0.pt=1 m_1.pt=2"},
    };
    check(ROWS, COUNT_OF(ROWS));
}
