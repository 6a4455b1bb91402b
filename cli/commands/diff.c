/* ckptsafe diff: what differs between two files or two versions. */
#include "cli/file_argument.h"
#include "cli/history_lookup.h"
#include "cli/output.h"
#include "report/difference.h"
#include "report/inspection.h"

#include <math.h>

#define MISFITS_SHOWN 5

static void print_change(const struct tensor_change *change)
{
    const struct tensor *old = change->before, *new = change->after, *either = new ? new : old;
    const char *word = DIFFERENCE_WORDS[change->kind], *name = either->name;
    if (!old || !new)
        say("  %-9s %s  %s %s", word, name, dtype_name(either->dtype),
            inspection_shape(either).text);
    else if (change->kind == CHANGE_RESHAPED)
        say("  %-9s %s  %s -> %s", word, name, inspection_shape(old).text,
            inspection_shape(new).text);
    else if (change->kind == CHANGE_RETYPED)
        say("  %-9s %s  %s -> %s", word, name, dtype_name(old->dtype), dtype_name(new->dtype));
    else if (isnan(change->relative))
        say("  %-9s %s", word, name);
    else
        say("  %-9s %-9.3g %s", word, change->relative, name);
}

static void print_pair(const struct file_pair *pair, char *const labels[SIDES])
{
    const struct comparison *comparison = &pair->comparison;
    const char *old = pair->files[BEFORE].path, *new = pair->files[AFTER].path;
    if (old && new && !str_equal(old, new))
        say("%s -> %s: %s", old, new, DIFFERENCE_WORDS[difference_kind(pair)]);
    else
        say("%s: %s", difference_path(pair), DIFFERENCE_WORDS[difference_kind(pair)]);
    for (int side = 0; side < SIDES; side++)
        if (pair->files[side].contents.check.verdict == VERDICT_INCOMPLETE)
            say("  In %s it is incomplete: %s.", labels[side],
                pair->files[side].contents.check.reason);
    if (comparison->wrapper)
        say("  Names in %s have the prefix '%s', and are matched without it.",
            labels[comparison->wrapper_is_after], comparison->wrapper);
    VEC_EACH (scalar, &comparison->scalars)
        say("  %s: %.12g -> %.12g", scalar->name, scalar->before, scalar->after);
    size_t unchanged = 0;
    VEC_EACH (change, &comparison->changes)
        if (change->kind == CHANGE_NONE)
            unchanged++;
        else
            print_change(change);
    if (unchanged)
        say("  %zu of %zu tensors unchanged", unchanged, comparison->changes.count);
}

static void print_misfits(const tensor_list *misfits, const char *state, const char *model)
{
    if (misfits->count)
        say("Optimizer state in %s does not fit the parameters in %s. None is left for:", state,
            model);
    for (size_t i = 0; i < MIN(misfits->count, MISFITS_SHOWN); i++)
        say("  %s  %s", misfits->items[i]->name, inspection_shape(misfits->items[i]).text);
    if (misfits->count > MISFITS_SHOWN)
        say("  and %zu more", misfits->count - MISFITS_SHOWN);
}

static void print_difference(const struct difference *difference, char *const labels[SIDES])
{
    for (size_t i = 0; i < difference->count; i++)
        print_pair(&difference->pairs[i], labels);
    for (int state = 0; state < SIDES; state++)
        for (int model = 0; model < SIDES; model++)
            print_misfits(&difference->misfits[state][model], labels[state], labels[model]);
}

static int compare_arguments(const struct invocation *call, bool files, struct history **history,
                             struct difference *difference)
{
    if (files) {
        TRY(difference_make_pairs(difference, 1, call->why));
        for (int side = 0; side < SIDES; side++)
            TRY(file_argument_open(call, history, call->arguments[side],
                                   &difference->pairs->files[side]));
        return difference_of_files(difference, call->why);
    }
    struct version *versions[SIDES];
    if (!*history)
        TRY(lookup_experiment(call->dir, history, call->why));
    for (int side = 0; side < SIDES; side++)
        TRY(lookup_version(*history, call->arguments[side], &versions[side], call->why));
    return difference_of_versions(*history, versions, difference, call->why);
}

static int run_diff(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    CLEANUP(difference_free) struct difference difference = {0};
    bool files = file_argument_is_file(call, &history, call->arguments[BEFORE]);
    if (files != file_argument_is_file(call, &history, call->arguments[AFTER]))
        return invocation_refuse(
            call,
            "'%s' is no file, and a whole version cannot be compared with one: name "
            "a file in it as REF:PATH",
            call->arguments[files ? AFTER : BEFORE]);
    TRY(compare_arguments(call, files, &history, &difference));
    if (call->json)
        return print_json(difference_json(&difference), call->why);
    print_difference(&difference, call->arguments);
    return EXIT_FINE;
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
    .run = run_diff,
};
