#include "fold/evidence/name_numbers.h"

#include "formats/json/tokens.h"
#include "frameworks/frameworks.h"
#include "store/word_lists.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#define DIGITS "0123456789"
#define SEPARATORS "-_=. "
/* A longer number is a time or an id, unless a word says otherwise. */
#define BARE_DIGITS_MAX 9
#define COUNT_DIGITS_MAX 15
#define TIME_DIGITS 14

#define EPOCH_WORDS "epoch ep"
#define STEP_WORDS "step steps iter iters iteration update updates globalstep"
#define SCORE_WORDS "loss acc accuracy score auc map miou iou dice bleu ppl wer cer psnr reward"
/* After these, a number tells files apart that exist side by side. */
#define PLACE_WORDS                                                                              \
    "of rank shard part proc process worker node gpu tp pp mp dp expert layer layers seed fold " \
    "exp run trial task client agent version v states size dim depth bs lr top"
/* Joined to any other word, a number is a part of it: resnet50, fp16, h5. */
#define MODEL_WORDS "model checkpoint ckpt chkpt weights net optimizer optim snapshot"

enum number_kind { NUMBER_FIXED, NUMBER_COUNT, NUMBER_NOISE };

/* One component of the path, and the number in it that is at hand. */
struct reading_place {
    const char *name, *start, *end;
    bool is_folder;
};

static bool is_among(const char *words, struct word word)
{
    return word_among(words, word.start, word.length);
}

/* The unit of a word that follows the number and has no number of its own: 3epoch, 500_steps. */
static enum count_unit unit_after(const char *at)
{
    struct word word = {at + (*at == '_' || *at == '-'), 0};
    while (isalpha((unsigned char)word.start[word.length]))
        word.length++;
    const char *next = word.start + word.length;
    next += strspn(next, SEPARATORS);
    const char *beyond = next + strspn(next, DIGITS);
    enum count_unit unit = is_among(EPOCH_WORDS " epochs", word)                ? UNIT_EPOCH
                           : is_among(STEP_WORDS " iterations timesteps", word) ? UNIT_STEP
                                                                                : UNIT_UNSAID;
    return unit && (beyond == next || unit_after(beyond)) ? unit : UNIT_UNSAID;
}

/* Then the word may be that number's: 3_epoch_500_steps. */
static bool follows_number(const char *name, struct word word)
{
    struct word before = word_before(name, word.start, SEPARATORS);
    return !before.length && before.start > name && isdigit((unsigned char)before.start[-1]);
}

/* The end of a date such as 20260131 or 2026-01-31, with any time of day after it; else NULL. */
static const char *end_of_time(const char *at)
{
    size_t digits = strspn(at, DIGITS);
    bool dashed = digits == 4 && at[4] && strspn(at + 5, DIGITS) == 2 && at[7] == at[4];
    if (!str_starts(at, "20") ||
        !(dashed || digits == 8 || digits == 12 || digits == TIME_DIGITS) ||
        (!dashed && (at[4] > '1' || str_starts(at + 4, "00"))))
        return NULL;
    for (at += digits; *at && strchr("-_+:T ", *at);) {
        size_t more = strspn(at + 1, DIGITS);
        if (!more || more % 2 || (digits += more) > TIME_DIGITS + 2)
            break;
        at += 1 + more;
    }
    return at;
}

static void note_score(const struct reading_place *place, struct progress *score)
{
    struct word word = word_before(place->name, place->start, SEPARATORS);
    struct word split = word_before(place->name, word.start, SEPARATORS);
    char text[32];
    snprintf(text, sizeof text, "%.*s", (int)(place->end - place->start), place->start);
    if (*score->metric_name || !is_among(SCORE_WORDS, word) || !json_number(text, &score->metric))
        return;
    if (place->start[-1] == '-' && strchr("=_", place->start[-2]))
        score->metric = -score->metric;
    const char *start =
        is_among("val valid train eval test best", split) ? split.start : word.start;
    snprintf(score->metric_name, sizeof score->metric_name, "%.*s",
             (int)(word.start + word.length - start), start);
}

static enum number_kind read_bare(const struct reading_place *place, struct word before,
                                  struct name_number *number)
{
    bool joined = before.length && before.start + before.length == place->start;
    if ((joined && !is_among(MODEL_WORDS, before)) || isalpha((unsigned char)*place->end))
        return NUMBER_FIXED;
    const char *dot = strrchr(place->name, '.');
    bool has_extension = dot && isalpha((unsigned char)dot[1]);
    bool counts_steps = framework_with(TRAIT_COUNTS_STEP, place->name) || !has_extension;
    number->sure = (place->is_folder || counts_steps) &&
                   place->start == strpbrk(place->name, DIGITS) &&
                   (place->start == place->name ? place->is_folder && !*place->end
                                                : is_among(MODEL_WORDS, before));
    /* A folder such as lora-000003-state may count either. */
    if (place->is_folder ? number->sure : counts_steps)
        number->unit = UNIT_STEP;
    const char *digits = place->start + strspn(place->start, "0");
    return place->end - digits > BARE_DIGITS_MAX ? NUMBER_NOISE : NUMBER_COUNT;
}

/* Moves the place's end past a fraction or the rest of a time. */
static enum number_kind read_number(struct reading_place *place, bool may_be_bare,
                                    struct name_number *number, struct progress *score)
{
    struct word before = word_before(place->name, place->start, SEPARATORS);
    enum count_unit after = unit_after(place->end);
    *number = (struct name_number){strtoll(place->start, NULL, 10), .unit = after};
    if (str_starts(place->end, "-of-") || framework_with(TRAIT_SHARD, place->name) ||
        is_among(PLACE_WORDS, before))
        return NUMBER_FIXED;
    bool has_fraction = *place->end == '.' && isdigit((unsigned char)place->end[1]);
    if (has_fraction || is_among(SCORE_WORDS, before)) {
        place->end += has_fraction ? 1 + strspn(place->end + 1, DIGITS) : 0;
        note_score(place, score);
        return NUMBER_NOISE;
    }
    if (place->end - place->start > COUNT_DIGITS_MAX)
        return NUMBER_NOISE;
    bool named = is_among(EPOCH_WORDS " " STEP_WORDS, before);
    if (after && (!named || follows_number(place->name, before)))
        return NUMBER_COUNT;
    number->sure = named;
    if (named && tolower((unsigned char)*place->end) == 'k' &&
        !isalpha((unsigned char)place->end[1]))
        number->value *= 1000;
    number->unit = is_among(EPOCH_WORDS " epochs e", before)          ? UNIT_EPOCH
                   : is_among(STEP_WORDS " it batch ba gs s", before) ? UNIT_STEP
                                                                      : UNIT_UNSAID;
    if (number->unit)
        return NUMBER_COUNT;
    const char *time = end_of_time(place->start);
    if (time) {
        place->end = time;
        return NUMBER_NOISE;
    }
    return may_be_bare ? read_bare(place, before, number) : NUMBER_NOISE;
}

static void add_to_shape(struct name_numbers *numbers, const char *start, const char *end)
{
    for (; start < end; start++)
        numbers->shape = numbers->shape * 131 + (uint8_t)*start;
}

/* Below a numbered folder, a bare number repeats the folder's or counts shards. */
static void read_component(const char *name, bool is_folder, struct name_numbers *numbers)
{
    bool may_be_bare = !numbers->count;
    for (const char *at = name; *at;) {
        struct reading_place place = {name, at + strcspn(at, DIGITS), .is_folder = is_folder};
        struct name_number number;
        place.end = place.start + strspn(place.start, DIGITS);
        enum number_kind kind = *place.start
                                    ? read_number(&place, may_be_bare, &number, &numbers->score)
                                    : NUMBER_FIXED;
        add_to_shape(numbers, at, kind == NUMBER_FIXED ? place.end : place.start);
        if (kind == NUMBER_COUNT && numbers->count < NAME_NUMBERS_MAX)
            numbers->items[numbers->count++] = number;
        at = place.end;
    }
}

struct name_numbers name_numbers_of(const char *path)
{
    struct name_numbers numbers = {.score = NO_PROGRESS};
    for (const char *end; *path; path = end + (*end == '/')) {
        char name[NAME_MAX + 1];
        end = strchrnul(path, '/');
        snprintf(name, sizeof name, "%.*s", (int)(end - path), path);
        read_component(name, *end, &numbers);
    }
    return numbers;
}
