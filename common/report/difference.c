#include "cli/difference.h"
#include "ledger/tree.h"

static void difference_free(struct difference *difference)
{
    for (size_t i = 0; i < difference->count; i++) {
        comparison_free(&difference->pairs[i].comparison);
        for (int side = 0; side < SIDES; side++)
            operand_free(&difference->pairs[i].files[side]);
    }
    free(difference->pairs);
    for (int i = 0; i < SIDES * SIDES; i++)
        VEC_FREE(&difference->misfits[i / SIDES][i % SIDES]);
}

static int make_room(struct difference *difference, size_t pairs)
{
    difference->pairs = calloc(pairs + 1, sizeof *difference->pairs);
    if (difference->pairs)
        return EXIT_FINE;
    fail_with(-ENOMEM, "cannot compare");
    return EXIT_FAILED;
}

static int compare_pair(struct pair *pair)
{
    const struct operand *old = &pair->files[BEFORE], *new = &pair->files[AFTER];
    int result = contents_compare((struct side){old->source, &old->contents},
                                  (struct side){new->source, &new->contents}, &pair->comparison);
    if (result == 0 && old->source->size == new->source->size)
        result = source_starts_with(old->source, new->source);
    pair->same_bytes = result == 1;
    return result < 0 ? fail_with(result, "cannot compare '%s' with '%s'", old->path, new->path)
                      : EXIT_FINE;
}

static int compare_files(const struct invocation *call, struct history **history,
                         struct difference *difference)
{
    int status = make_room(difference, 1);
    difference->count = !status;
    for (int side = 0; side < SIDES && !status; side++)
        status =
            operand_open(call, history, call->arguments[side], &difference->pairs->files[side]);
    return status ? status : compare_pair(difference->pairs);
}

/* A version stands for the newest file of each role: checkpoint-500/model.pt is then compared
 * with checkpoint-600/model.pt. */
struct match {
    const struct entry *entries[SIDES];
};

typedef VEC(struct match) matches;

static int match_side(struct history *history, uint32_t version, int side, struct map *by_role,
                      matches *found)
{
    AUTO_TREE struct tree tree = {0};
    TRY(tree_of(history, version, &tree));
    VEC_EACH (item, &tree.entries) {
        const struct entry *entry = *item;
        if (entry->type != ENTRY_FILE)
            continue;
        const char *role = track_role(history, entry->track)->name;
        struct match *match = map_get(by_role, role);
        if (!match) {
            TRY(VEC_PUSH(found, (struct match){0}));
            TRY(map_put(by_role, role, match = VEC_LAST(found)));
        }
        if (!match->entries[side] || entry->version >= match->entries[side]->version)
            match->entries[side] = entry;
    }
    return 0;
}

static int match_roles(struct history *history, struct version *const versions[SIDES],
                       matches *found)
{
    CLEANUP(map_free) struct map by_role = {0};
    TRY(VEC_RESERVE(found, history->tracks.count)); /* so that no match moves */
    for (int side = 0; side < SIDES; side++)
        TRY(match_side(history, versions[side]->number, side, &by_role, found));
    return 0;
}

static int compare_match(struct history *history, const struct match *match, struct pair *pair)
{
    int status = EXIT_FINE;
    for (int side = 0; side < SIDES && !status; side++)
        if (match->entries[side])
            status = operand_open_entry(history, match->entries[side], &pair->files[side]);
    /* A file that was not saved in between is only listed, for the sake of its shapes. */
    pair->same_bytes = match->entries[BEFORE] == match->entries[AFTER];
    if (!status && match->entries[BEFORE] && match->entries[AFTER] && !pair->same_bytes)
        status = compare_pair(pair);
    for (int side = 0; side < SIDES; side++)
        operand_release(&pair->files[side]);
    return status;
}

static int compare_versions(const struct invocation *call, struct history **history,
                            struct difference *difference)
{
    struct version *versions[SIDES];
    int status = open_experiment(call->dir, history);
    for (int side = 0; side < SIDES && !status; side++)
        status = find_version(*history, call->arguments[side], &versions[side]);
    if (status)
        return status;
    AUTO_VEC matches found = {0};
    int result = match_roles(*history, versions, &found);
    if (result < 0)
        return fail_with(result, "cannot compare");
    status = make_room(difference, found.count);
    for (size_t i = 0; i < found.count && !status; i++)
        status = compare_match(*history, &found.items[i], &difference->pairs[difference->count++]);
    return status;
}

static int tensors_of(const struct difference *difference, int side, tensor_list *list)
{
    for (size_t i = 0; i < difference->count; i++)
        VEC_EACH (tensor, &difference->pairs[i].files[side].contents.tensors)
            TRY(VEC_PUSH(list, tensor));
    return 0;
}

/* Each side's optimizer is held to its own parameters, and to those of the other side. */
static int find_misfits(struct difference *difference)
{
    AUTO_VEC tensor_list before = {0};
    AUTO_VEC tensor_list after = {0};
    const tensor_list *sides[SIDES] = {&before, &after};
    TRY(tensors_of(difference, BEFORE, &before));
    TRY(tensors_of(difference, AFTER, &after));
    for (int state = 0; state < SIDES; state++)
        for (int model = 0; model < SIDES; model++)
            TRY(optimizer_misfits(sides[state], sides[model], &difference->misfits[state][model]));
    return 0;
}

static int run(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    CLEANUP(difference_free)
    struct difference difference = {.labels = {call->arguments[BEFORE], call->arguments[AFTER]}};
    bool first_is_file = operand_is_file(call, call->arguments[BEFORE]);
    bool second_is_file = operand_is_file(call, call->arguments[AFTER]);
    if (first_is_file != second_is_file)
        return fail_usage(call,
                          "'%s' is no file, and a whole version cannot be compared with one: name "
                          "a file in it as REF:PATH",
                          call->arguments[first_is_file ? AFTER : BEFORE]);
    int status = (first_is_file ? compare_files : compare_versions)(call, &history, &difference);
    if (status)
        return status;
    int result = find_misfits(&difference);
    if (result < 0)
        return fail_with(result, "cannot compare");
    return call->json ? difference_print_json(&difference) : difference_print_text(&difference);
}

const struct command COMMAND_DIFF = {
    .name = "diff",
    .arguments = "A B",
    .summary = "show which tensors changed, and by how much",
    .details =
        "A and B are two versions, or two files, each a FILE or a REF:PATH. Of a version, the\n"
        "newest file of each role is compared. The change of a tensor is |B - A| / |A|.",
    .least = 2,
    .most = 2,
    .reports = true,
    .run = run,
};
