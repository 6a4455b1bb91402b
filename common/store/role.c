#include "store/role.h"

#include "frameworks/frameworks.h"
#include "store/folder_names.h"
#include "store/names.h"
#include "store/word_lists.h"
#include "sys/containers/buf.h"
#include "sys/path.h"

#define DIGITS "0123456789"

enum meaning { KEPT, EPOCH, STEP, SCORE, UNLABELLED };

/* What the number at `digits`, `length` long, means by the word before it. */
static enum meaning meaning_of(const char *name, bool is_file, const char *digits, size_t length)
{
    struct word word = word_before(name, digits, "-_=. ");
    if (str_starts(digits + length, "-of-") || framework_with(TRAIT_SHARD, name) ||
        word_among("of rank shard part proc process worker node gpu tp pp mp dp expert layer seed "
                   "fold exp run trial task client agent version v states",
                   word.start, word.length))
        return KEPT;
    if (word_among("epoch epochs ep e", word.start, word.length))
        return EPOCH;
    if (word_among("step steps iter iters iteration it batch ba update updates tokens", word.start,
                   word.length))
        return STEP;
    if (word_among("loss acc accuracy score auc map bleu ppl wer", word.start, word.length))
        return SCORE;
    /* Joined to another word, it is a part of that word: resnet50, fp16, h5. But a file of no known
     * name may be in history for its very numbering: brain3.xyz. */
    bool ends_stem = digits + length == strchrnul(name, '.');
    bool joined = word.length && word.start + word.length == digits &&
                  !(ends_stem && is_file && name_classify(name) == NAME_OTHER);
    if (joined &&
        !word_among("model checkpoint ckpt chkpt weights net optimizer optim snapshot policy state "
                    "save restart round generation",
                    word.start, word.length))
        return KEPT;
    return UNLABELLED;
}

static void note_number(struct role *role, enum meaning meaning, int64_t value)
{
    int64_t *field = meaning == EPOCH ? &role->epoch : &role->step;
    if (*field == NO_NUMBER)
        *field = value;
    if (role->count == NO_NUMBER)
        role->count = value;
}

/* Below a step folder only that step's own number is masked: the rest number shards. */
static void mask_numbers(const char *name, bool is_folder, bool below_step, struct role *role,
                         struct buf *out)
{
    bool counted = false, masked = false, dated = is_folder && folder_has_date(name);
    for (const char *at = name; *at;) {
        size_t plain = strcspn(at, DIGITS), length = strspn(at + plain, DIGITS);
        buf_add(out, at, plain);
        at += plain;
        if (!length)
            break;
        enum meaning meaning = meaning_of(name, !is_folder && !below_step, at, length);
        int64_t value = length <= 15 ? strtoll(at, NULL, 10) : NO_NUMBER;
        size_t fraction = at[length] == '.' ? strspn(at + length + 1, DIGITS) : 0;
        if (fraction && meaning != KEPT) {
            meaning = SCORE;
            length += 1 + fraction;
        }
        if (dated && meaning != EPOCH && meaning != STEP)
            meaning = SCORE;
        /* Something tells one step folder from the next: gen12. */
        if (is_folder && meaning == KEPT && !masked && !strpbrk(at + length, DIGITS))
            meaning = STEP;
        masked |= meaning != KEPT;
        if (below_step && meaning == UNLABELLED && (value != role->count || value < 100))
            meaning = KEPT;
        if (meaning == UNLABELLED)
            meaning = counted                                                ? SCORE
                      : is_folder || framework_with(TRAIT_COUNTS_STEP, name) ? STEP
                                                                             : EPOCH;
        if ((meaning == EPOCH || meaning == STEP) && !below_step) {
            note_number(role, meaning, value);
            counted = true;
        }
        buf_add(out, meaning == KEPT ? at : "#", meaning == KEPT ? length : 1);
        at += length;
    }
}

int role_of(const char *path, struct role *role)
{
    *role = (struct role){NULL, NO_NUMBER, NO_NUMBER, NO_NUMBER};
    AUTO_FREE char *copy = strdup(path);
    AUTO_BUF struct buf out = {0};
    if (!copy)
        return -ENOMEM;
    bool below_step = false;
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        bool is_top = name == copy && rest;
        bool is_step = (is_top ? stored_folder_classify : folder_classify)(name, strlen(name)) >=
                       FOLDER_NUMBER;
        if (is_step || !rest)
            mask_numbers(name, is_step, below_step && !is_step, role, &out);
        else
            buf_puts(&out, name);
        below_step |= is_step;
        buf_puts(&out, rest ? "/" : "");
    }
    TRY(out.error);
    role->name = TAKE(out.data, NULL);
    return 0;
}

void role_free(struct role *role)
{
    free(TAKE(role->name, NULL));
}

bool role_is_best(const char *role)
{
    return text_mentions(role, "best");
}

bool role_is_backup(const char *role)
{
    return text_has_word("prev previous old bak bkp backup", path_base(role), role + strlen(role));
}

bool roles_are_siblings(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, DIGITS);
        b += strspn(b, DIGITS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}
