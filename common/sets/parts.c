#include "sets/parts.h"

#include "frameworks/frameworks.h"
#include "store/folder_names.h"
#include "store/names.h"
#include "store/word_lists.h"
#include "sys/containers/buf.h"
#include "sys/path.h"

#include <ctype.h>

enum {
    SAYS_STATE = 1 << 0,
    SAYS_METHOD = 1 << 1, /* state, unless it only names how a model was trained */
    SAYS_WEIGHTS = 1 << 2,
    SAYS_SHARD = 1 << 3,
    SAYS_OUTPUT = 1 << 4,
    SAYS_SPLIT = 1 << 5, /* output, unless it only names a score */
    NO_STEM = 1 << 6,    /* the word does not tell one model from another */
};

#define OPTIMIZER_WORDS "optim optims optimizer optimizers optimiser optimisers optstate pdopt"

static const struct {
    unsigned says;
    const char *words;
} WORDS[] = {
    {SAYS_STATE | NO_STEM, OPTIMIZER_WORDS " sched scheduler schedulers scaler gradscaler rng"},
    {SAYS_METHOD | NO_STEM, "opt adam adamw sgd momentum moments states"},
    {SAYS_WEIGHTS | NO_STEM, "model models net network weights weight params pdparams ckpt "
                             "checkpoint safetensors keras gguf module"},
    {SAYS_WEIGHTS, "ema generator discriminator encoder decoder actor critic policy adapter lora "
                   "backbone head teacher student last latest"},
    {SAYS_OUTPUT, "pred preds prediction predictions logits result results metric metrics stats "
                  "statistics history sample samples output outputs scores report features"},
    {SAYS_SPLIT, "val valid validation eval evaluation test"},
    {NO_STEM, "state dict lr pytorch random epoch step iter"},
};

#define SHARD_WORDS "rank shard part proc process worker node gpu tp pp mp dp of"
/* Each is saved on its own occasions, whatever else it has come with so far. */
static const char *const COPY_WORDS[] = {"best", "top", "final", "export exported",
                                         "backup bak bkp prev previous old"};

/* Words end where letters do, and before a capital that follows a small letter. */
static bool next_word(const char *end, struct word *word)
{
    const char *at = word->start + word->length;
    while (at < end && !isalpha((unsigned char)*at))
        at++;
    word->start = at;
    while (at < end && isalpha((unsigned char)*at) &&
           !(at > word->start && isupper((unsigned char)*at) && islower((unsigned char)at[-1])))
        at++;
    return (word->length = at - word->start) > 0;
}

static unsigned meaning_of(struct word word)
{
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (word_among(WORDS[i].words, word.start, word.length))
            return WORDS[i].says;
    const char *after = word.start + word.length;
    bool counted = isdigit((unsigned char)after[*after == '_' || *after == '-']);
    return counted && word_among(SHARD_WORDS, word.start, word.length) ? SAYS_SHARD : 0;
}

static unsigned meanings_in(const char *start, const char *end)
{
    unsigned says = 0;
    for (struct word word = {start, 0}; next_word(end, &word);)
        says |= meaning_of(word);
    return says;
}

/* recipe_state.pt. A text of such a name only says where training stands. */
static bool says_training_state(const char *name)
{
    return text_mentions(name, "recipe_state resume_state trainer_state training_state") &&
           !name_may_be_sidecar(name);
}

static enum file_part part_of_role(const char *role)
{
    const char *name = path_base(role), *end = name + strlen(name), *folder = name;
    while (folder > role && (folder == name || folder[-1] != '/'))
        folder--;
    unsigned says = meanings_in(name, end), above = meanings_in(folder, name);
    const struct framework *marked = framework_with(TRAIT_MARKER, name);
    if (((says | above) & SAYS_SHARD) || framework_with(TRAIT_SHARD, name) ||
        (marked && marked->flat))
        return PART_SHARD;
    if ((says & SAYS_STATE) || str_ends(name, ".states") || str_ends(name, ".opt") ||
        text_mentions(name, "random_state") || says_training_state(name) ||
        ((says & SAYS_METHOD) && !(says & SAYS_WEIGHTS)))
        return PART_STATE;
    bool scored = strchr(name, '#') != strrchr(name, '#');
    if ((says & SAYS_OUTPUT) || ((says & SAYS_SPLIT) && !(says & SAYS_WEIGHTS) && !scored))
        return PART_OUTPUT;
    if (above & (SAYS_STATE | SAYS_METHOD))
        return PART_STATE;
    return (says | above) & SAYS_WEIGHTS ? PART_WEIGHTS : PART_OTHER;
}

static uint64_t add_to_stem(uint64_t stem, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        stem = stem * 131 + (uint8_t)tolower((unsigned char)text[i]);
    return stem;
}

static void read_words(struct name_facts *name)
{
    const char *role = name->role.name, *dot = strrchr(path_base(role), '.');
    for (struct word word = {role, 0}; next_word(dot ? dot : role + strlen(role), &word);) {
        for (size_t i = 0; i < COUNT_OF(COPY_WORDS); i++)
            name->copy = word_among(COPY_WORDS[i], word.start, word.length) ? i + 1 : name->copy;
        /* Digits that the role keeps tell models apart too: seed1, seed2. */
        if (!(meaning_of(word) & NO_STEM))
            name->stem = add_to_stem(name->stem, word.start,
                                     word.length + strspn(word.start + word.length, "0123456789"));
    }
    name->copy = role_is_best(role) ? 1 : name->copy;
}

size_t numbered_folder_of(const char *path, bool is_folder)
{
    size_t digits = strspn(path, "0123456789");
    return path[digits] == '/' || (is_folder && !path[digits]) ? digits : 0;
}

int name_facts_of(const char *path, bool is_folder, bool numbered_experiments, struct arena *arena,
                  struct name_facts *name)
{
    size_t experiment_folder = numbered_experiments ? numbered_folder_of(path, is_folder) : 0;
    const char *rest = path + experiment_folder;
    enum folder_class class;
    size_t step = stored_step_folder(rest, is_folder, &class);
    AUTO_FREE char *masked = str_format("%s%s", rest, is_folder && *rest ? "/" : "");
    CLEANUP(role_free) struct role role = {0};
    if (!masked)
        return -ENOMEM;
    TRY(role_of(masked, &role));
    AUTO_FREE char *whole = str_format("%.*s%s", (int)experiment_folder, path, role.name);
    *name = (struct name_facts){role, .experiment_folder = experiment_folder,
                                .step_folder = step ? experiment_folder + step : 0};
    if (!whole || !(name->role.name = arena_text(arena, whole)))
        return -ENOMEM;
    name->part = is_folder ? PART_OTHER : part_of_role(name->role.name);
    read_words(name);
    return 0;
}

int name_facts_of_neighbour(const char *path, bool is_folder, struct arena *arena,
                            struct name_facts *name)
{
    AUTO_FREE char *below = str_format("/%s", path);
    TRY(below ? name_facts_of(below, is_folder, false, arena, name) : -ENOMEM);
    name->role.name++;
    name->step_folder -= name->step_folder > 0;
    return 0;
}

bool number_is_unlabelled(const struct act *act)
{
    return !act->name.step_folder && act->name.role.step == NO_NUMBER &&
           strchr(act->name.role.name, '#') && !text_mentions(path_base(act->path), "epoch");
}

void act_make_shard(struct act *act)
{
    act->holds.part = PART_SHARD;
    act->name.role = (struct role){(char *)act->path, NO_NUMBER, NO_NUMBER, NO_NUMBER};
}

static bool has_optimizer_word(const char *start, const char *end)
{
    for (struct word word = {start, 0}; next_word(end, &word);)
        if (word_among(OPTIMIZER_WORDS, word.start, word.length))
            return true;
    return text_mentions(start, "opt_state");
}

bool key_names_optimizer(const char *key)
{
    const char *end = key + strlen(key);
    return has_optimizer_word(key, end) && !(meanings_in(key, end) & SAYS_WEIGHTS);
}

bool key_names_weights(const char *key)
{
    unsigned says = meanings_in(key, key + strlen(key));
    return str_equal(key, "state_dict") ||
           ((says & SAYS_WEIGHTS) && !(says & (SAYS_STATE | SAYS_METHOD)));
}

bool path_names_optimizer(const char *path)
{
    const char *name = path_base(path), *end = name + strlen(name);
    return (has_optimizer_word(name, end) || (meanings_in(name, end) & SAYS_METHOD)) &&
           !text_mentions(name, "rng random sched scaler");
}

bool tensor_name_says_weights(const char *name)
{
    return str_ends(name, "weight") || str_ends(name, "bias") || str_ends(name, "kernel");
}

enum file_part part_of_contents(const struct contents *contents)
{
    bool weights = false, state = false;
    /* Keras numbers its weights where others name them, and keeps the epoch in another file. */
    const char *format = contents->check.format;
    if (format && word_among("hdf5 keras", format, strlen(format)))
        return PART_OTHER;
    VEC_EACH (key, &contents->keys) {
        unsigned says = meanings_in(*key, *key + strlen(*key));
        bool optimizer = ((says & SAYS_STATE) && text_mentions(*key, "opt") &&
                          !text_mentions(*key, "conf cfg arg")) ||
                         str_equal(*key, "param_groups");
        state |= optimizer;
        weights |= !(says & (SAYS_STATE | SAYS_METHOD)) && !text_mentions(*key, "conf cfg arg") &&
                   ((says & SAYS_WEIGHTS) || str_equal(*key, "state_dict"));
    }
    VEC_EACH (tensor, &contents->tensors) {
        const char *name = (*tensor).name;
        if (str_starts(name, "opt") || strstr(name, "exp_avg") || strstr(name, "momentum_buffer"))
            state = true;
        else
            weights |= tensor_name_says_weights(name);
    }
    return weights && state ? PART_EVERYTHING
           : weights        ? PART_WEIGHTS
           : state          ? PART_STATE
                            : PART_OTHER;
}

enum file_part part_of(const struct act *act)
{
    if (act->holds.points || act->holds.part == PART_POINTER)
        return PART_POINTER;
    /* An optimizer's moments may well be named as the weights are. */
    bool name_wins = act->name.part == PART_SHARD || act->holds.part == PART_OTHER ||
                     ((act->name.part == PART_STATE || act->name.part == PART_OUTPUT) &&
                      act->holds.part == PART_WEIGHTS);
    return name_wins ? act->name.part : act->holds.part;
}

bool name_says_last(const struct name_facts *name)
{
    return name->stem == add_to_stem(0, "last", 4) || name->stem == add_to_stem(0, "latest", 6);
}
