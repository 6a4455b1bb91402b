#include "cli/difference.h"

#include <math.h>

#define MISFITS_SHOWN 5

static const char *const SIDE_WORDS[SIDES] = {"before", "after"};
static const char *const CHANGE_WORDS[] = {
    [CHANGE_ADDED] = "added",     [CHANGE_REMOVED] = "removed", [CHANGE_RESHAPED] = "reshaped",
    [CHANGE_RETYPED] = "retyped", [CHANGE_VALUES] = "changed",  [CHANGE_UNREADABLE] = "unread",
    [CHANGE_NONE] = "unchanged",
};

static const char *path_of(const struct pair *pair)
{
    return pair->files[pair->files[AFTER].path ? AFTER : BEFORE].path;
}

static const char *fate_of(const struct pair *pair)
{
    return CHANGE_WORDS[!pair->files[BEFORE].path  ? CHANGE_ADDED
                        : !pair->files[AFTER].path ? CHANGE_REMOVED
                        : pair->same_bytes         ? CHANGE_NONE
                                                   : CHANGE_VALUES];
}

static const struct tensor *tensor_of(const struct change *change)
{
    return change->after ? change->after : change->before;
}

static json_t *change_json(const struct pair *pair, const struct change *change)
{
    return json_pack("{so so ss so so so}", "file", json_text(path_of(pair)), "name",
                     json_text(tensor_of(change)->name), "change", CHANGE_WORDS[change->kind],
                     "relative", json_figure(change->relative), "before",
                     change->before ? tensor_json(change->before) : json_null(), "after",
                     change->after ? tensor_json(change->after) : json_null());
}

static void add_pair_json(json_t *report, const struct pair *pair)
{
    const struct comparison *comparison = &pair->comparison;
    json_array_append_new(json_object_get(report, "files"),
                          json_pack("{so so ss}", "before", json_text(pair->files[BEFORE].path),
                                    "after", json_text(pair->files[AFTER].path), "change",
                                    fate_of(pair)));
    VEC_EACH (change, &comparison->changes)
        json_array_append_new(json_object_get(report, "tensors"), change_json(pair, change));
    VEC_EACH (scalar, &comparison->scalars)
        json_array_append_new(json_object_get(report, "scalars"),
                              json_pack("{so so so so}", "file", json_text(path_of(pair)), "name",
                                        json_text(scalar->name), "before",
                                        json_figure(scalar->before), "after",
                                        json_figure(scalar->after)));
    if (comparison->wrapper)
        json_array_append_new(json_object_get(report, "prefixes"),
                              json_pack("{so ss ss}", "file", json_text(path_of(pair)), "prefix",
                                        comparison->wrapper, "in",
                                        SIDE_WORDS[comparison->wrapper_is_after]));
}

int difference_print_json(const struct difference *difference)
{
    json_t *report = json_pack("{s[] s[] s[] s[] s[]}", "files", "tensors", "scalars", "prefixes",
                               "optimizer_misfits");
    for (size_t i = 0; i < difference->count; i++)
        add_pair_json(report, &difference->pairs[i]);
    for (int state = 0; state < SIDES; state++) {
        for (int model = 0; model < SIDES; model++) {
            VEC_EACH (misfit, &difference->misfits[state][model]) {
                json_t *item = tensor_json(*misfit);
                json_object_set_new(item, "state_in", json_string(SIDE_WORDS[state]));
                json_object_set_new(item, "parameters_in", json_string(SIDE_WORDS[model]));
                json_array_append_new(json_object_get(report, "optimizer_misfits"), item);
            }
        }
    }
    return json_print(report);
}

static void print_change(const struct change *change)
{
    const char *word = CHANGE_WORDS[change->kind], *name = tensor_of(change)->name;
    const struct tensor *old = change->before, *new = change->after;
    if (!old || !new)
        say("  %-9s %s  %s %s", word, name, dtype_name(tensor_of(change)->dtype),
            tensor_shape_text(tensor_of(change)).text);
    else if (change->kind == CHANGE_RESHAPED)
        say("  %-9s %s  %s -> %s", word, name, tensor_shape_text(old).text,
            tensor_shape_text(new).text);
    else if (change->kind == CHANGE_RETYPED)
        say("  %-9s %s  %s -> %s", word, name, dtype_name(old->dtype), dtype_name(new->dtype));
    else if (isnan(change->relative))
        say("  %-9s %s", word, name);
    else
        say("  %-9s %-9.3g %s", word, change->relative, name);
}

static void print_pair(const struct difference *difference, const struct pair *pair)
{
    const struct comparison *comparison = &pair->comparison;
    const char *old = pair->files[BEFORE].path, *new = pair->files[AFTER].path;
    if (old && new && !str_equal(old, new))
        say("%s -> %s: %s", old, new, fate_of(pair));
    else
        say("%s: %s", path_of(pair), fate_of(pair));
    for (int side = 0; side < SIDES; side++)
        if (pair->files[side].contents.check.verdict == VERDICT_INCOMPLETE)
            say("  In %s it is incomplete: %s.", difference->labels[side],
                pair->files[side].contents.check.reason);
    if (comparison->wrapper)
        say("  Names in %s have the prefix '%s', and are matched without it.",
            difference->labels[comparison->wrapper_is_after], comparison->wrapper);
    VEC_EACH (scalar, &comparison->scalars)
        say("  %s: %.12g -> %.12g", scalar->name, scalar->before, scalar->after);
    size_t unchanged = 0;
    VEC_EACH (change, &comparison->changes)
        change->kind == CHANGE_NONE ? (void)unchanged++ : print_change(change);
    if (unchanged)
        say("  %zu of %zu tensors unchanged", unchanged, comparison->changes.count);
}

static void print_misfits(const tensor_list *misfits, const char *state, const char *model)
{
    if (misfits->count)
        say("Optimizer state in %s does not fit the parameters in %s. None is left for:", state,
            model);
    for (size_t i = 0; i < MIN(misfits->count, MISFITS_SHOWN); i++)
        say("  %s  %s", misfits->items[i]->name, tensor_shape_text(misfits->items[i]).text);
    if (misfits->count > MISFITS_SHOWN)
        say("  and %zu more", misfits->count - MISFITS_SHOWN);
}

int difference_print_text(const struct difference *difference)
{
    for (size_t i = 0; i < difference->count; i++)
        print_pair(difference, &difference->pairs[i]);
    for (int state = 0; state < SIDES; state++)
        for (int model = 0; model < SIDES; model++)
            print_misfits(&difference->misfits[state][model], difference->labels[state],
                          difference->labels[model]);
    return EXIT_FINE;
}
