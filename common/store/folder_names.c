#include "store/folder_names.h"

#include "frameworks/frameworks.h"
#include "store/names.h"
#include "store/word_lists.h"

#include <limits.h>

#define DIGITS "0123456789"
#define SEPARATORS "-_."
#define STAGING_WORDS "tmp temp staging partial"

/* WORD, an optional separator and digits, once or more: checkpoint-500, epoch=3-step=90. A score
 * may follow, as in epoch_3_loss_0.25. */
static enum folder_class classify_numbered(const char *name)
{
    size_t letters = strcspn(name, DIGITS), word = letters;
    if (!name[letters])
        return FOLDER_PLAIN;
    if (!letters && !name[strspn(name, DIGITS)])
        return FOLDER_NUMBER;
    word -= word && strchr("-_=.+", name[word - 1]);
    if (word_among("checkpoint ckpt chkpt global_step checkpoint_step checkpoint-step ckpt_step "
                   "checkpoint_epoch checkpoint-epoch ckpt_epoch",
                   name, word))
        return FOLDER_CHECKPOINT;
    if (word_among("step steps iter iteration epoch", name, word))
        return FOLDER_STEP;
    return framework_with(TRAIT_STEP_FOLDER, name) ? FOLDER_CHECKPOINT : FOLDER_PLAIN;
}

size_t folder_staged_for(const char **name)
{
    const char *text = *name, *end = text + strlen(text), *last = end;
    size_t first = strcspn(text, SEPARATORS);
    while (last > text && !strchr(SEPARATORS, last[-1]))
        last--;
    if (last > text && word_among(STAGING_WORDS, last, end - last))
        return last - 1 - text;
    if (!text[first] || !word_among(STAGING_WORDS, text, first))
        return name_marks_as_unfinished(text);
    *name = text + first + 1;
    return end - *name;
}

/* Not every name with "tmp" in it: mkdtemp's folders and ~/my_tmp hold real checkpoints. */
static bool stages_a_step(char *text)
{
    const char *inner = text;
    size_t length = folder_staged_for(&inner);
    if (!length)
        return false;
    char *end = text + (inner - text) + length, after = TAKE(*end, '\0');
    enum folder_class least = inner == text ? FOLDER_NUMBER : FOLDER_STEP;
    bool step = classify_numbered(inner) >= least;
    *end = after;
    return step;
}

enum folder_class folder_classify(const char *name, size_t length)
{
    char text[NAME_MAX + 1];
    bool plain = true; /* every other kind has a digit or a dot */
    for (size_t i = 0; plain && i < length; i++)
        plain = (name[i] < '0' || name[i] > '9') && name[i] != '.';
    if (plain || length > NAME_MAX)
        return FOLDER_PLAIN;
    memcpy(text, name, length);
    text[length] = '\0';
    if (str_ends(text, ".tmp") || str_ends(text, ".temp") || str_ends(text, ".partial") ||
        str_ends(text, ".incomplete") || framework_with(TRAIT_TEMP_FOLDER, text) ||
        stages_a_step(text))
        return FOLDER_TEMP;
    const char *mark = strstr(text, "_temp");
    mark = mark ? mark : strstr(text, "_tmp");
    if (mark && mark > text && strchr(DIGITS, mark[-1]) &&
        (str_ends(text, "mp") || strstr(mark, "mp_")))
        return FOLDER_TEMP;
    return classify_numbered(text);
}

size_t path_step_folder(const char *path, bool is_folder, enum folder_class *class)
{
    for (const char *name = path, *end; *name; name = end + (*end == '/')) {
        end = strchrnul(name, '/');
        if ((*end || is_folder) && (*class = folder_classify(name, end - name)) >= FOLDER_NUMBER)
            return end - path;
    }
    *class = FOLDER_PLAIN;
    return 0;
}

enum folder_class stored_folder_classify(const char *name, size_t length)
{
    enum folder_class class = folder_classify(name, length);
    return class == FOLDER_PLAIN && strcspn(name, DIGITS) < length ? FOLDER_STEP : class;
}

size_t stored_step_folder(const char *path, bool is_folder, enum folder_class *class)
{
    size_t top = strcspn(path, "/");
    if ((path[top] || is_folder) && (*class = stored_folder_classify(path, top)) >= FOLDER_NUMBER)
        return top;
    return path_step_folder(path, is_folder, class);
}

bool folder_holds_training_state(const char *name)
{
    return word_among("recipe_state resume_state train_state trainer_state training_state", name,
                      strlen(name));
}

static bool is_within(const char *two_digits, int most)
{
    int value = 10 * (two_digits[0] - '0') + two_digits[1] - '0';
    return strspn(two_digits, DIGITS) >= 2 && value >= 1 && value <= most;
}

/* 2026-01-31, or 20260131 if a time follows. */
bool folder_has_date(const char *name)
{
    for (size_t run; *(name += strcspn(name, DIGITS)); name += run) {
        run = strspn(name, DIGITS);
        size_t gap = run == 4 && name[4];
        bool timed = run >= 12 || (run == 8 && name[8] && strspn(name + 9, DIGITS) >= 2);
        if (str_starts(name, "20") && (gap ? strnlen(name, 10) == 10 : timed) &&
            is_within(name + 4 + gap, 12) && is_within(name + 6 + 2 * gap, 31))
            return true;
    }
    return false;
}
