#include "sets/pointers.h"

#include "sets/parts.h"
#include "store/word_lists.h"
#include "sys/path.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define SPACE " \t\r\n"

static double number_at(const char *text, const char *followers)
{
    size_t digits = strspn(text, DIGITS);
    return digits && digits <= 15 && strchr(followers, text[digits]) ? strtod(text, NULL) : NAN;
}

void pointer_read_step(struct content_facts *holds)
{
    if (!holds->text || !isnan(holds->epoch) || !isnan(holds->step))
        return;
    const char *text = holds->text + (str_starts(holds->text, "\xef\xbb\xbf") ? 3 : 0);
    text += strspn(text, SPACE);
    const char *after = text + strspn(text, DIGITS);
    if (!after[strspn(after, SPACE)])
        holds->step = number_at(text, SPACE);
    for (const char *key = text; *key;) {
        size_t length = strcspn(key, SPACE "\"':=,{");
        double value = number_at(key + length + strspn(key + length, " \t\"':="), SPACE "\"',}");
        if (word_among("epoch", key, length) && isnan(holds->epoch))
            holds->epoch = value;
        else if (word_among("step global_step iter iteration", key, length) && isnan(holds->step))
            holds->step = value;
        key += MAX(length, 1);
    }
}

static bool is_part_of_name(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '-';
}

static bool has_name(const char *text, const char *name, size_t length)
{
    const char *end = text + strlen(text);
    for (const char *at = text; (at = memmem(at, end - at, name, length)); at++)
        if ((at == text || !is_part_of_name(at[-1])) && !is_part_of_name(at[length]))
            return true;
    return false;
}

bool pointer_names(const struct act *pointer, const struct act *target)
{
    const char *text = pointer->holds.text, *name = path_base(target->path);
    if (!text || pointer->name.step_folder || target->kind == ACT_DELETED ||
        !(act_is_major(target) || target->name.step_folder))
        return false;
    if (target->name.step_folder) {
        const char *end = target->path + target->name.step_folder;
        for (name = end; name > target->path && name[-1] != '/';)
            name--;
        /* A bare number in a text is too often something else. */
        return (!isdigit((unsigned char)*name) || pointer->holds.part == PART_POINTER) &&
               has_name(text, name, end - name);
    }
    /* A numbered file is often named by its prefix: ckpt-3 for ckpt-3.index. */
    const char *dot = strrchr(name, '.');
    bool by_prefix = dot && act_is_numbered(target) && name + strcspn(name, DIGITS) < dot;
    return has_name(text, name, by_prefix ? (size_t)(dot - name) : strlen(name));
}

static bool has_step_of(const struct act *pointer, const struct act *target)
{
    double count = (double)target->name.role.count;
    return act_is_numbered(target) && target->kind <= ACT_FAILED && !target->name.copy &&
           (pointer->holds.epoch == count || pointer->holds.step == count);
}

void pointers_resolve(const struct job_facts *facts, size_t extent)
{
    size_t fixed = 0;
    EACH_ACT (act, facts, extent)
        fixed += act_is_major(act) && !act_is_numbered(act) && !act->name.copy;
    EACH_ACT (act, facts, extent) {
        if (act->kind != ACT_SAVED || act_is_major(act) || act->holds.points ||
            act_is_numbered(act) || part_of(act) == PART_SHARD)
            continue;
        const struct act *named = NULL, *counted = NULL, *before = NULL;
        EACH_ACT (target, facts, extent) {
            if (pointer_names(act, target) &&
                (!named || !act_is_numbered(named) || named->kind == ACT_FOLDER))
                named = target;
            counted = !counted && has_step_of(act, target) ? target : counted;
            before = target < act && act_is_major(target) && !target->name.copy ? target : before;
        }
        /* A step that is written after a checkpoint of fixed names is a member of that. So is a
         * text that names one, since the name stays the same. */
        if (named && !act_is_numbered(named) && act->holds.part != PART_POINTER)
            named = NULL;
        if (named || (counted && (!fixed || (fixed == 1 && before && act_is_numbered(before)))))
            act->holds.points = (named ? named : counted)->path;
    }
}
