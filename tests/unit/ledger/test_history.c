#include "ledger/ledger_files.h"
#include "ledger/ledger_upkeep.h"
#include "ledger/record_writing.h"
#include "ledger/refs.h"
#include "ledger/tree.h"

#include <criterion/criterion.h>
#include <stdio.h>

static char dir[] = "/tmp/ckptsafe-ledger-XXXXXX";

static void make_dir(void)
{
    cr_assert_not_null(mkdtemp(dir));
}

static void remove_dir(void)
{
    tree_remove_at(AT_FDCWD, dir);
}

TestSuite(ledger, .init = make_dir, .fini = remove_dir);

static struct history *reopen(void)
{
    struct history *history;
    cr_assert_eq(history_open(dir, true, &history), 0);
    return history;
}

/* Version N saves m-N.pt and deletes m-(N-2).pt. */
static void stage_next(struct history *history, double epoch)
{
    char saved[32], rotated[32];
    uint32_t number = history_count(history) + 1;
    snprintf(saved, sizeof saved, "m-%u.pt", number);
    snprintf(rotated, sizeof rotated, "m-%u.pt", number - 2);
    struct change list[] = {{saved, {.type = ENTRY_FILE, .hash = hash_bytes(saved, strlen(saved))}},
                            {rotated, {0}}};
    struct version version = {.experiment = 1, .progress = {epoch, NAN, NAN, ""}};
    cr_assert_eq(stage_version(history, &version, &(changes){list, number > 2 ? 2 : 1, 0}, false),
                 0);
}

static void add_versions(int count)
{
    AUTO_HISTORY struct history *history = reopen();
    cr_assert_eq(history_lock(history, true), 0);
    for (int i = 0; i < count; i++) {
        stage_next(history, history_count(history) + 1);
        cr_assert_eq(history_commit(history), 0);
    }
}

static void remove_in_store(const char *path)
{
    AUTO_FREE char *whole = str_format("%s/.ckptsafe/%s", dir, path);
    cr_assert_eq(unlink(whole), 0, "%s", whole);
}

Test(ledger, many_commits_take_few_files_and_every_tree_comes_back)
{
    add_versions(275);
    AUTO_HISTORY struct history *history = reopen();
    AUTO_STRINGS strings names = {0};
    AUTO_TREE struct tree tree = {0};
    store_list(&history->store, FOLDER_LEDGER, &names);
    cr_expect_eq(names.count, 1 + 1 + 3);
    cr_assert_eq(tree_of(history, 275, &tree), 0);
    for (uint32_t number = 275; number >= 2; number--) {
        cr_assert_eq(tree_rewind(history, &tree, number), 0);
        cr_assert_eq(tree.entries.count, 2);
        cr_assert_eq(tree.entries.items[0]->version + tree.entries.items[1]->version,
                     2 * number - 1);
        cr_assert_not(history_version(history, number)->damaged);
    }
}

/* A holder that was paused past the timeout still believes that it has the lease. */
static void wake_late_after(int commits)
{
    add_versions(1);
    AUTO_HISTORY struct history *sleeper = reopen();
    add_versions(commits);
    sleeper->lease = (struct lease){.held = true, .lock = -1};
    stage_next(sleeper, 999);
    cr_expect_eq(history_commit(sleeper), -ESTALE);
    AUTO_HISTORY struct history *history = reopen();
    cr_expect_eq(history_count(history), (uint32_t)commits + 1);
    cr_expect_eq(history_version(history, 2)->progress.epoch, 2);
}

Test(ledger, a_holder_that_wakes_late_commits_nothing)
{
    wake_late_after(1);
}

Test(ledger, not_even_when_its_segment_s_name_is_free_again)
{
    wake_late_after(20);
}

Test(ledger, the_mirror_stands_in_for_a_lost_file_and_heals_it)
{
    add_versions(3);
    remove_in_store("ledger/0000000002-0000000002");
    AUTO_HISTORY struct history *history = reopen();
    AUTO_STRINGS strings damaged = {0}, after = {0};
    cr_expect(history_count(history) == 3 && !history->lost_segments);
    cr_assert_eq(ledger_audit(&history->store, true, &damaged), 0);
    cr_assert_eq(damaged.count, 1);
    cr_expect_str_eq(damaged.items[0], "ledger/0000000002-0000000002");
    cr_expect(ledger_audit(&history->store, false, &after) == 0 && !after.count);
}

Test(ledger, a_mirror_that_found_no_room_is_no_damage_and_is_written_later)
{
    add_versions(6);
    remove_in_store("mirror/0000000002-0000000002");
    AUTO_HISTORY struct history *history = reopen();
    AUTO_STRINGS strings damaged = {0};
    cr_expect(ledger_audit(&history->store, false, &damaged) == 0 && !damaged.count);
    add_versions(1);
    cr_expect(file_exists_at(history->store.root, "mirror/0000000002-0000000002"));
}

Test(ledger, a_segment_lost_twice_marks_the_versions_that_depend_on_it)
{
    add_versions(4);
    remove_in_store("ledger/0000000002-0000000002");
    remove_in_store("mirror/0000000002-0000000002");
    AUTO_HISTORY struct history *history = reopen();
    AUTO_BUF struct buf why = {0};
    struct version *version;
    cr_expect_eq(history->lost_segments, 1);
    cr_expect_eq(ref_resolve(history, "v1", &version, &why), 0);
    cr_expect_eq(ref_resolve(history, "v2", &version, &why), -EBADMSG);
    cr_expect_eq(ref_resolve(history, "v3", &version, &why), -EBADMSG);
    cr_expect_eq(ref_resolve(history, "v4", &version, &why), 0);
}

Test(ledger, a_commit_that_was_cut_short_is_taken_over)
{
    add_versions(2);
    remove_in_store("mirror/0000000002-0000000002");
    AUTO_FREE char *torn = str_format("%s/.ckptsafe/ledger/0000000002-0000000002", dir);
    cr_assert_eq(truncate(torn, 40), 0);
    add_versions(1);
    AUTO_HISTORY struct history *history = reopen();
    cr_expect(history_count(history) == 2 && !history->lost_segments);
}
