#include "tests/unit/objects/fixture.h"

TestSuite(collection, .init = scratch_begin, .fini = scratch_end);

static void store_series(struct content *series, size_t count, size_t frozen, size_t trained)
{
    for (size_t step = 0; step < count; step++) {
        series[step] = content_model(step, frozen, trained);
        store_after(series[step], step ? &series[step - 1] : NULL);
    }
}

Test(collection, pruning_the_bases_loses_nothing_and_frees_their_room)
{
    struct content series[5];
    store_series(series, 1, 4 * MIB, MIB);
    uint64_t one = packed_bytes();
    store_series(series, 5, 4 * MIB, MIB);
    cr_assert_gt(packed_bytes(), one + MIB / 2);
    cr_assert_eq(collect_all_but(&series[4], 1, NULL), 0);
    cr_assert_lt(packed_bytes(), one + 16 * KIB);
    scratch_reopen();
    cr_assert(reads_back(series[4]));
    cr_assert_eq(objects_verify(scratch, series[0].hash, NULL), -ENOENT);

    cr_assert_eq(collect_all_but(NULL, 0, NULL), 0);
    cr_assert_eq(pack_count(), 0);
}

Test(collection, a_chain_closes_over_a_pruned_link)
{
    struct content series[4];
    store_series(series, 4, 0, MIB);
    uint64_t before = packed_bytes();
    struct content kept[] = {series[0], series[3]};
    cr_assert_eq(collect_all_but(kept, 2, NULL), 0);
    cr_assert_lt(packed_bytes(), before - MIB / 8);
    cr_assert(reads_back(kept[0]) && reads_back(kept[1]));
}

Test(collection, with_nothing_to_do_it_reads_no_part)
{
    struct content series[3];
    store_series(series, 3, MIB, MIB);
    cr_assert_eq(collect_all_but(series + 1, 2, NULL), 0);
    int steps = 0;
    struct pace pace = pace_stopping_after(&steps);
    cr_assert_eq(collect_all_but(series + 1, 2, &pace), 0);
}

Test(collection, it_may_be_stopped_at_every_step)
{
    struct content series[5];
    int result = -ECANCELED;
    for (int allowed = 0; result == -ECANCELED; allowed++) {
        store_series(series, 5, 8 * KIB, 8 * KIB);
        struct content kept[] = {series[1], series[4]};
        int steps = allowed;
        struct pace pace = pace_stopping_after(&steps);
        result = collect_all_but(kept, 2, &pace);
        scratch_reopen();
        cr_assert(reads_back(kept[0]) && reads_back(kept[1]));
        cr_assert_eq(collect_all_but(kept, 2, NULL), 0);
        cr_assert(reads_back(kept[0]) && reads_back(kept[1]));
        cr_assert_lt(packed_bytes(), 20 * KIB);
        cr_assert_eq(tree_remove_at(scratch_store, "packs"), 0);
    }
    cr_assert_eq(result, 0);
}

Test(collection, random_saves_returns_and_prunes_never_lose_a_kept_content)
{
    struct content dice = content_noise(7, 400), models[12], kept[12], *last = NULL;
    bool present[12] = {0};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        models[i] = content_model(i, 4 * KIB * (1 + i / 6), 8 * KIB);
    for (size_t round = 0; round < dice.size; round += 2) {
        size_t chosen = dice.bytes[round] % COUNT_OF(models), count = 0;
        if ((present[chosen] = dice.bytes[round + 1] % 2)) {
            store_after(models[chosen], last);
            last = &models[chosen];
        }
        for (size_t i = 0; i < COUNT_OF(models); i++)
            if (present[i])
                kept[count++] = models[i];
        cr_assert_eq(collect_all_but(kept, count, NULL), 0);
        while (count--)
            cr_assert_eq(objects_verify(scratch, kept[count].hash, NULL), 0, "round %zu", round);
    }
}
