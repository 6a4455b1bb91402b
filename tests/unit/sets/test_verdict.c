/* The verdict table, row by row, and what goes back with a broken group. */
#include "tests/unit/sets/story.h"

#include <criterion/criterion.h>

#define PAIR "model.pt optimizer.pt ~900 "
#define KEYED(n) "g.pt:" #n " d.pt:" #n " ~900 "
#define BEST "best_model.pt best_optimizer.pt ~900 "
#define IN(n, name) "checkpoint-" #n "/" name " "
#define TRAINER(n)                                                              \
    "+checkpoint-" #n " " IN(n, "model.safetensors") IN(n, "training_args.bin") \
        IN(n, "optimizer.pt")
#define MARKED(n) TRAINER(n) IN(n, "trainer_state.json") "~900 "

struct row {
    const char *what, *words, *rules, *back;
};

static void check(const struct row *rows, size_t count, const char *declared)
{
    for (const struct row *row = rows; row < rows + count; row++) {
        AUTO_TELLING struct telling told =
            story_tell(&(struct story){row->words, WRITER_FAILED, .declared = declared});
        cr_expect_str_eq(buf_text(&told.rules), row->rules, "%s: judged '%s'", row->what,
                         buf_text(&told.rules));
        cr_expect_str_eq(buf_text(&told.back), row->back, "%s: puts back '%s'", row->what,
                         buf_text(&told.back));
    }
}

#define CHECK(declared, ...)                            \
    do {                                                \
        static const struct row ROWS[] = {__VA_ARGS__}; \
        check(ROWS, COUNT_OF(ROWS), declared);          \
    } while (0)

Test(verdict, a_failed_member_breaks_its_group_however_the_run_ends)
{
    CHECK(NULL, {"killed in it", PAIR "model.pt !optimizer.pt", "save-failed", "model.pt"},
          {"caught", PAIR "model.pt !optimizer.pt ~9000 .exit", "save-failed", "model.pt"},
          {"the very first", "model.pt !optimizer.pt", "save-failed", "model.pt"},
          {"all that a good run has left", "model.pt !optimizer.pt .exit", "~save-failed", ""},
          {"a first sidecar", "model.pt optimizer.pt !notes.json", "", ""},
          {"an extra", MARKED(1) MARKED(2) "!checkpoint-2/graph.pt", "", ""},
          {"output", PAIR PAIR "!predictions.pt", "save-failed", ""});
}

Test(verdict, after_exit_0_a_lack_is_only_told)
{
    CHECK(NULL, {"weights alone", PAIR PAIR "model.pt .exit", "~ended-well", ""},
          {"an export", MARKED(1) "+checkpoint-2 " IN(2, "model.safetensors") ".exit",
           "~ended-well", ""});
}

Test(verdict, a_declared_member_is_needed_from_the_start)
{
    CHECK("a.pt:b.pt", {"first", "a.pt ~9000", "lacks-declared", "a.pt"},
          {"whole", "a.pt b.pt a.pt b.pt", "", ""},
          {"even beside everything", "a.pt* b.pt a.pt*", "lacks-declared", "a.pt"});
}

Test(verdict, a_layout_is_known_by_what_its_folder_holds)
{
    CHECK(
        NULL,
        {"it lacks its marker", TRAINER(1) "~90000", "lacks-layout",
         "checkpoint-1 " IN(1, "model.safetensors")
             IN(1, "training_args.bin") "checkpoint-1/optimizer.pt"},
        {"another's, by Trainer's name",
         "+checkpoint-5 " IN(5, "model.safetensors") IN(5, "optimizer.bin")
             IN(5, "random_states_0.pkl"),
         "", ""},
        {"nobody's", "+checkpoint-5 " IN(5, "model.safetensors") IN(5, "optimizer.pt"), "", ""},
        {"weights, and then training", "+checkpoint-5 " IN(5, "model.safetensors") "~900", "", ""},
        {"weights, and a death at once", "+checkpoint-5 " IN(5, "model.safetensors"),
         "lacks-layout", "checkpoint-5 checkpoint-5/model.safetensors"},
        {"a final export", MARKED(1) "model.safetensors training_args.bin", "", ""},
        {"metadata for each rank", "step_1/__0_0.distcp step_1/__0.metadata", "", ""},
        {"fewer shards than before",
         "step_1/__0_0.distcp step_1/__1_0.distcp step_1/.metadata step_2/__0_0.distcp "
         "step_2/.metadata",
         "", ""},
        {"a folder for samples", PAIR "+epoch_2", "", ""});
}

Test(verdict, missing_training_state_needs_no_timing)
{
    CHECK(
        NULL, {"a hang", PAIR "model.pt ~600000", "lacks-state", "model.pt"},
        {"numbered", "n-1.params n-1.states n-2.params ~9000", "lacks-state", "n-2.params"},
        {"the weights", "optimizer.pt model.pt optimizer.pt ~9000", "lacks-state", "optimizer.pt"},
        {"next door", "models/n.pt optim/a.pt models/n.pt ~9000", "lacks-state", "models/n.pt"},
        {"a shard", "m-00001-of-00002.pt m-00002-of-00002.pt m-00001-of-00002.pt ~9000",
         "lacks-state", "m-00001-of-00002.pt"},
        {"cut another way", "step_1/m-1-of-2.pt step_1/m-2-of-2.pt step_2/m-1-of-1.pt", "", ""},
        {"but not if its writer went on", PAIR "best.pt ~900 model.pt best.pt", "~no-evidence", ""},
        {"or to its rotation", "m-1.pt opt-1.pt m-2.pt opt-2.pt -m-1.pt -opt-1.pt m-3.pt -m-2.pt",
         "~no-evidence", ""},
        {"it is of this step already", "m.pt:0 ~900 optim.pt:1 m.pt:1 ~900", "", ""},
        {"nothing stale is there", PAIR ".exit | @1 -model.pt -optimizer.pt .exit | @2 model.pt",
         "", ""});
}

Test(verdict, any_other_file_is_missed_only_while_it_is_due)
{
    CHECK(
        NULL, {"at once", "g.pt d.pt ~900 g.pt d.pt ~900 g.pt", "lacks-in-time", "g.pt"},
        {"later", "g.pt d.pt ~900 g.pt d.pt ~900 g.pt ~900", "~no-evidence", ""},
        {"after one", "g.pt d.pt ~900 g.pt", "~no-evidence", ""},
        {"after one, with keys", KEYED(1) "g.pt:2", "lacks-in-time", "g.pt"},
        {"after a short one", PAIR PAIR PAIR "model.pt ~900 " PAIR "model.pt", "lacks-in-time",
         "model.pt"},
        {"one that used to come first", "g.pt d.pt ~900 g.pt d.pt ~3000 d.pt", "~no-evidence", ""},
        {"one that never changes", PAIR "c.json\"x " PAIR "c.json\"x model.pt optimizer.pt", "",
         ""});
}

Test(verdict, step_keys_that_disagree_show_a_break_at_any_time)
{
    CHECK(NULL, {"after three", KEYED(1) KEYED(2) KEYED(3) "g.pt:4 ~9000", "keys-disagree", "g.pt"},
          {"after two", KEYED(1) KEYED(2) "g.pt:3 ~9000", "~no-evidence", ""},
          {"not if they are the same", KEYED(1) KEYED(2) KEYED(3) "g.pt:3 ~9000", "~no-evidence",
           ""});
}

Test(verdict, groups_are_judged_apart)
{
    CHECK(
        NULL,
        {"fixed and numbered", "last.pt e-1.pt last.pt e-2.pt last.pt e-3.pt last.pt", "", ""},
        {"the best pair", "last.pt " BEST "last.pt best_model.pt", "lacks-state", "best_model.pt"},
        {"a pair that is saved now and then",
         PAIR "win_model.pt win_opt.pt " PAIR PAIR "win_model.pt", "lacks-state", "win_model.pt"},
        {"or is left out", "last.pt win_model.pt win_opt.pt last.pt", "", ""},
        {"a file with everything", "a.pt* b.pt* a.pt* b.pt* a.pt*", "~holds-everything", ""},
        {"beside a pair", "all.pt* " PAIR "all.pt* model.pt", "lacks-state", "model.pt"},
        {"after validation", PAIR "x.pt " PAIR "x.pt model.pt optimizer.pt", "", ""},
        {"an append", "model.pt &s.pkl model.pt &s.pkl model.pt", "", ""},
        {"a sidecar", "m.pt:1 s.json:1 m.pt:2 s.json:2 m.pt:3", "lacks-in-time", "m.pt"},
        {"that a signal's handler leaves out", "m.pt:1 s.json:1 m.pt:2 s.json:2 m.pt:3 .stop",
         "~no-evidence", ""});
}

Test(verdict, a_pointer_goes_back_with_its_target_whatever_its_name)
{
    CHECK(
        NULL,
        {"by name", "m-1.pt here\"m-1.pt opt-1.pt m-2.pt here\"/abs/m-2.pt", "lacks-state",
         "m-2.pt here"},
        {"by step", "m-1.pt n.txt\"1 opt-1.pt m-2.pt n.txt\"2", "lacks-state", "m-2.pt n.txt"},
        {"a link", "m-1.pt to'm-1.pt opt-1.pt m-2.pt -to to'm-2.pt", "lacks-state", "m-2.pt to to"},
        {"unlinked", "m-1.pt to'm-1.pt m-2.pt -to", "deleted-first", "to"},
        {"left dangling", "m-1.pt p\"m-1.pt ~900 -m-1.pt m-2.pt", "deleted-first", "m-1.pt"});
}

Test(verdict, only_rotation_brings_deleted_files_back)
{
    CHECK(NULL, {"at once", "m-1.pt ~900 -m-1.pt", "deleted-first", "m-1.pt"},
          {"by habit", "m-1.pt ~900 -m-1.pt m-2.pt ~900 -m-2.pt ~9000", "deleted-first", "m-2.pt"},
          {"by a run that read it", "m-1.pt .exit | @1 <m-1.pt -m-1.pt !m-2.pt", "save-failed",
           "m-1.pt"},
          {"by another run", "m-1.pt .exit | @1 -m-1.pt ~900 !m-2.pt", "save-failed", ""},
          {"and then training", "m-1.pt ~900 -m-1.pt ~900", "", ""},
          {"all of them", "m-1.pt m-2.pt m-3.pt -m-3.pt -m-2.pt -m-1.pt", "", ""},
          {"for a whole short one",
           "m-1.pt opt-1.pt p'm-1.pt ~900 -m-1.pt -opt-1.pt m-2.pt p'm-2.pt", "~no-evidence", ""},
          {"for a final model", "m-1.pt m-2.pt -m-2.pt whole.pt", "", ""});
}
