#include "store/names.h"

#include "frameworks/frameworks.h"
#include "store/extensions.h"
#include "store/word_lists.h"
#include "sys/path.h"

#include <limits.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Whether a part of the name, between dots, dashes and underscores, says that it is a log or a
 * lock. */
static bool says_log(const char *name)
{
    for (const char *end; *name; name = end + (*end != '\0')) {
        for (end = name; *end && *end != '.' && *end != '_' && *end != '-' && *end != ' ';)
            end++;
        char first = (char)(*name | 0x20);
        bool likely = first == 'l' || first == 's' || first == 'w' || end - name > 6;
        if (likely &&
            word_among("log logs tfevents stdout stderr lock journal wal shm", name, end - name))
            return true;
    }
    return false;
}

/* x.pt.tmp, x.pt.tmp1a2b, x.pt~, x.tmp.pt. */
static bool says_temp(const char *name, const char *dot)
{
    const char *hint = name; /* most names have neither, and this runs at every open */
    while (*hint && *hint != '~' && (*hint != 'm' || hint[1] != 'p'))
        hint++;
    if (!*hint)
        return false;
    if (str_ends(name, "~") || (dot && (str_starts(dot, ".tmp") || str_starts(dot, ".temp"))))
        return true;
    /* Python's tempfile: "tmp", eight random characters, and the suffix asked for. */
    if (str_starts(name, "tmp") && strcspn(name, ".") == 11 && name[3] != '-')
        return true;
    const char *mark = strstr(name, ".tmp");
    return (mark && (mark[4] == '.' || mark[4] == '-' || mark[4] == '_')) ||
           str_ends(name, "_tmp") || str_ends(name, "-tmp");
}

static bool is_companion(const char *name, enum extension extension)
{
    return (extension == EXTENSION_JSON || extension == EXTENSION_INDEX ||
            framework_may_have_companion(name)) &&
           framework_with(TRAIT_COMPANION, name);
}

/* model.pth.tar-10, whatever comes after the .pth. */
static bool is_pth_series(const char *name, enum extension extension)
{
    return (extension == EXTENSION_UNKNOWN || extension == EXTENSION_WEAK) && strstr(name, ".pth.");
}

enum name_class name_classify(const char *name)
{
    const char *dot = strrchr(name, '.');
    enum extension extension = extension_of(dot);
    if (is_companion(name, extension))
        return NAME_COMPANION;
    if (extension == EXTENSION_IGNORED || !*name || name_is_ours(name))
        return NAME_IGNORED;
    if (*name == '.' || extension == EXTENSION_UNFINISHED || says_temp(name, dot))
        return NAME_TEMP;
    if (extension == EXTENSION_CHECKPOINT || is_pth_series(name, extension))
        return NAME_CHECKPOINT;
    if (extension == EXTENSION_WEAK)
        return NAME_WEAK;
    if (says_log(name))
        return NAME_IGNORED;
    return extension == EXTENSION_TEXT || extension == EXTENSION_JSON ? NAME_SIDECAR : NAME_OTHER;
}

bool name_may_start_resume(const char *name)
{
    enum extension extension = extension_of(strrchr(name, '.'));
    if (extension == EXTENSION_NONE) /* a step folder, or a marker */
        return *name == '_' || is_digit(*name) ||
               (strchr("ceglis", *name) &&
                (strpbrk(name, "0123456789") || is_companion(name, extension)));
    return extension >= EXTENSION_WEAK || is_companion(name, extension) ||
           is_pth_series(name, extension);
}

bool name_may_be_sidecar(const char *name)
{
    enum extension extension = extension_of(strrchr(name, '.'));
    return extension == EXTENSION_NONE || extension == EXTENSION_TEXT ||
           extension == EXTENSION_JSON;
}

bool name_may_be_member(const char *name)
{
    enum extension extension = extension_of(strrchr(name, '.'));
    return extension != EXTENSION_IGNORED && extension != EXTENSION_UNFINISHED;
}

bool path_suggests_checkpoint(const char *path)
{
    const char *tail = path + strlen(path);
    for (int slashes = 0; tail > path && slashes < 4; tail--)
        slashes += tail[-1] == '/';
    return text_mentions(tail, "model optim ckpt checkpoint chkpt weight sched scaler snapshot "
                               "param adapter epoch state_dict train_state");
}

bool name_is_ours(const char *name)
{
    return *name == '.' && (str_equal(name, STORE_NAME) || str_equal(name, REMOVED_NAME) ||
                            str_starts(name, STAGED_PREFIX) || str_starts(name, DISCARDED_PREFIX) ||
                            str_starts(name, INDEX_PREFIX) || str_starts(name, PROBE_PREFIX));
}

bool path_is_versionable(const char *path)
{
    return path && strlen(path) < PATH_MAX && path_is_plain(path) &&
           !str_starts(path, STORE_NAME) && !strstr(path, "/" STORE_NAME);
}

/* WORD, an optional separator and digits, once or more: checkpoint-500, epoch=3-step=90. A score
 * may follow, as in epoch_3_loss_0.25. */
static enum folder_class classify_numbered(const char *name)
{
    size_t letters = strcspn(name, "0123456789"), word = letters;
    if (!name[letters])
        return FOLDER_PLAIN;
    if (!letters)
        return name[strspn(name, "0123456789")] ? FOLDER_PLAIN : FOLDER_NUMBER;
    word -= strchr("-_=.", name[word - 1]) != NULL;
    if (word_among("checkpoint ckpt chkpt global_step checkpoint_step checkpoint-step ckpt_step "
                   "checkpoint_epoch checkpoint-epoch ckpt_epoch",
                   name, word))
        return FOLDER_CHECKPOINT;
    return word_among("step steps iter iteration epoch", name, word) ? FOLDER_STEP : FOLDER_PLAIN;
}

enum folder_class folder_classify(const char *name, size_t length)
{
    char text[NAME_MAX + 1];
    bool plain = true; /* every other kind has a digit or a dot */
    for (size_t i = 0; plain && i < length; i++)
        plain = !is_digit(name[i]) && name[i] != '.';
    if (plain || length > NAME_MAX)
        return FOLDER_PLAIN;
    memcpy(text, name, length);
    text[length] = '\0';
    if (str_ends(text, ".tmp") || str_ends(text, ".temp") || str_ends(text, ".partial") ||
        str_ends(text, ".incomplete") || framework_with(TRAIT_TEMP_FOLDER, text))
        return FOLDER_TEMP;
    /* Not every name with "tmp" in it: mkdtemp's folders and ~/my_tmp hold real checkpoints. */
    if ((str_starts(text, "tmp-") || str_starts(text, "tmp_")) &&
        classify_numbered(text + 4) == FOLDER_CHECKPOINT)
        return FOLDER_TEMP;
    const char *mark = strstr(text, "_temp");
    mark = mark ? mark : strstr(text, "_tmp");
    if (mark && mark > text && is_digit(mark[-1]) && (str_ends(text, "mp") || strstr(mark, "mp_")))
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
