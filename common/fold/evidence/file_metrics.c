#include "fold/evidence/file_metrics.h"

#include "formats/json/tokens.h"
#include "frameworks/frameworks.h"
#include "ledger/metric_names.h"
#include "sets/parts.h"
#include "store/word_lists.h"

#include <ctype.h>
#include <stdio.h>

#define NAME_BYTES 128
#define DIGITS "0123456789"
/* Keys that hold metrics, and add nothing to their names. */
#define HOLDERS "metric metrics result results scores log logs stats history summary callbacks"
#define FILE_WORDS "model models checkpoint ckpt weights net best last final"

/* The dot of mAP@0.5 parts nothing. */
static size_t key_length(const char *name)
{
    size_t length = strcspn(name, ".");
    while (length && name[length] && isdigit((unsigned char)name[length - 1]) &&
           isdigit((unsigned char)name[length + 1]))
        length += 1 + strcspn(name + length + 1, ".");
    return length;
}

static const char *without_holders(const char *name)
{
    for (size_t length; name[length = key_length(name)]; name += length + 1)
        if (!word_among(HOLDERS, name, length) && !key_holds_run_state(name, name + length))
            break;
    return name;
}

/* val.loss is a metric. model.logit_scale is a weight, and losses.3 the item of a list. */
static bool is_nested_metric(const char *name)
{
    size_t length = key_length(name);
    const char *key = name + length + 1;
    char above[NAME_BYTES];
    snprintf(above, sizeof above, "%.*s", (int)length, name);
    return !key[key_length(key)] && key[strspn(key, DIGITS)] && above[strspn(above, DIGITS)] &&
           !strchr(above, '{') && !key_names_weights(above) &&
           (metric_direction(name) || metric_split(above) != SPLIT_UNSAID);
}

/* The text between `opening` and the next quote, or NULL. */
static const char *quoted_after(const char *text, const char *opening, int *length)
{
    const char *found = opening ? strstr(text, opening) : NULL;
    if (found)
        *length = (int)strcspn(found + strlen(opening), "'");
    return found ? found + strlen(opening) : NULL;
}

static bool name_watched(const char *key, char name[NAME_BYTES], int *stated)
{
    const struct framework *row = framework_with(TRAIT_METRIC_FALLBACK, key);
    const char *prefix = row ? "" : "best_";
    row = row ? row : framework_with(TRAIT_RECORD, key);
    int length, mode_length;
    const char *watched = row ? quoted_after(key, row->watches, &length) : NULL;
    const char *mode = row ? quoted_after(key, row->mode, &mode_length) : NULL;
    if (watched)
        snprintf(name, NAME_BYTES, "%s%.*s", prefix, length, watched);
    *stated = !mode ? 0 : str_starts(mode, "max") ? 1 : -1;
    return watched;
}

/* Whether it is a metric. */
static bool name_scalar(const char *key, bool only_logs, char name[NAME_BYTES], int *stated)
{
    const char *dot = strrchr(key, '.'), *last = dot ? dot + 1 : key, *own = without_holders(key);
    bool logged = framework_with(TRAIT_METRIC_LOG, key);
    if (name_watched(key, name, stated))
        return true;
    if (str_ends(key, "param_groups.0.lr"))
        own = last;
    else if (logged)
        own = strchr(key, '.') + 1;
    else if (only_logs || key_is_under_settings(key, last) || metric_is_setting(own) ||
             (own[key_length(own)] && !is_nested_metric(own)))
        return false;
    return !key_is_count(own) && own[strspn(own, DIGITS)] &&
           snprintf(name, NAME_BYTES, "%s", own) < NAME_BYTES;
}

int file_metrics_of(const struct contents *contents, struct arena *arena,
                    struct saved_metrics *found)
{
    AUTO_VEC VEC(struct saved_metric) list = {0};
    bool has_log = false;
    *found = (struct saved_metrics){0};
    if (contents_tell_no_progress(contents))
        return 0;
    VEC_EACH (scalar, &contents->scalars)
        has_log = has_log || framework_with(TRAIT_METRIC_LOG, scalar->name);
    VEC_EACH (scalar, &contents->scalars) {
        char name[NAME_BYTES];
        struct saved_metric saved = {{.value = scalar->value}, scalar->logged_at};
        if (list.count == METRICS_MAX ||
            !name_scalar(scalar->name, has_log, name, &saved.metric.stated))
            continue;
        if (!(saved.metric.name = arena_text(arena, name)))
            return -ENOMEM;
        TRY(VEC_PUSH(&list, saved));
    }
    *found = (struct saved_metrics){list.items, list.count};
    return list.count ? arena_adopt(arena, TAKE(list.items, NULL)) : 0;
}

/* Of model_epoch3_val_top1, val_top1: the words back to a split's, a number or a file's word. */
static const char *start_of_name(const char *from, const char *end)
{
    const char *start = end;
    for (const char *word_end = end; word_end > from; word_end = start - 1) {
        const char *word = word_end;
        while (word > from && isalnum((unsigned char)word[-1]))
            word--;
        char text[NAME_BYTES];
        snprintf(text, sizeof text, "%.*s", (int)(word_end - word), word);
        if (!isalpha((unsigned char)*word) || word_among(FILE_WORDS, word, word_end - word) ||
            metric_is_setting(text) ||
            (word_end < end && strpbrk(text, DIGITS) && !metric_direction(text)))
            break;
        start = word;
        if (word == from || word[-1] != '_' || metric_split(text) != SPLIT_UNSAID)
            break;
    }
    return start;
}

/* The length of the number at `at`, such as -1.5e-3, or 0. */
static size_t number_length(const char *at, bool *has_fraction)
{
    size_t sign = *at == '-', length = sign + strspn(at + sign, DIGITS);
    if (length == sign)
        return 0;
    if ((*has_fraction = at[length] == '.' && isdigit((unsigned char)at[length + 1])))
        length += 1 + strspn(at + length + 1, DIGITS);
    if (at[length] == 'e' && at[length + 1] == '-' && isdigit((unsigned char)at[length + 2]))
        length += 2 + strspn(at + length + 2, DIGITS);
    return length;
}

int file_metrics_add_named(const char *path, struct arena *arena, metrics *list)
{
    for (const char *from = path, *at = path + 1; *path && *at; at++) {
        bool has_fraction = false, assigned = at[-1] == '=';
        bool parted = assigned || at[-1] == '_' || at[-1] == '-';
        size_t length = *at == '-' && !parted ? 0 : number_length(at, &has_fraction);
        const char *end = at - parted, *start = length ? start_of_name(from, end) : end;
        char name[NAME_BYTES], text[32];
        snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
        snprintf(text, sizeof text, "%.*s", (int)length, at);
        struct metric metric = {0};
        bool directed = metric_direction(name);
        if (!*name || !(assigned ? has_fraction || directed : has_fraction && directed) ||
            !json_number(text, &metric.value))
            continue;
        if (!(metric.name = arena_text(arena, name)))
            return -ENOMEM;
        TRY(metrics_add(list, metric));
        from = at + length;
        at = from - 1;
    }
    return 0;
}
