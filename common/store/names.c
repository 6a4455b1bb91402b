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

#define MARKER_WORDS "unfinished incomplete inprogress in_progress in-progress"

size_t name_marks_as_unfinished(const char *name)
{
    const char *end = name + strlen(name);
    for (size_t length = 10; length <= 11 && (size_t)(end - name) > length + 1; length++) {
        const char *word = end - length;
        if ((*word == 'u' || *word == 'i') && strchr("-_.", word[-1]) &&
            word_among(MARKER_WORDS, word, length))
            return word - 1 - name;
    }
    return 0;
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
    return (extension == EXTENSION_INDEX || framework_may_have_companion(name)) &&
           framework_with(TRAIT_COMPANION, name);
}

/* model.pth.tar-10, whatever comes after the .pth. */
static bool is_pth_series(const char *name, enum extension extension)
{
    return (extension == EXTENSION_UNKNOWN || extension == EXTENSION_WEAK) && strstr(name, ".pth.");
}

bool name_speaks_of_model(const char *name)
{
    return text_mentions(name, "model optim ckpt checkpoint chkpt weight snapshot restart");
}

/* model.pkl.gz is what model.pkl is. A zip may hold anything, so only its own name can speak. */
static enum name_class classify_packed(const char *name, const char *dot)
{
    char inner[16] = "";
    const char *before = memrchr(name, '.', dot - name);
    if (before && (size_t)(dot - before) < sizeof inner)
        memcpy(inner, before, dot - before);
    enum extension extension = extension_of(*inner ? inner : NULL);
    if (extension == EXTENSION_IGNORED || says_log(name))
        return NAME_IGNORED;
    if (extension == EXTENSION_CHECKPOINT)
        return NAME_CHECKPOINT;
    return (extension == EXTENSION_WEAK || (dot[1] | 0x20) == 'z') && name_speaks_of_model(name)
               ? NAME_CHECKPOINT
               : NAME_OTHER;
}

enum name_class name_classify(const char *name)
{
    const char *dot = strrchr(name, '.');
    enum extension extension = extension_of(dot);
    if (is_companion(name, extension))
        return NAME_COMPANION;
    if (extension == EXTENSION_IGNORED || !*name || name_is_ours(name))
        return NAME_IGNORED;
    if (*name == '.' || extension == EXTENSION_UNFINISHED || says_temp(name, dot) ||
        (extension <= EXTENSION_UNKNOWN && name_marks_as_unfinished(name)))
        return NAME_TEMP;
    if (extension == EXTENSION_PACKED)
        return classify_packed(name, dot);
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
    return extension >= EXTENSION_WEAK || extension == EXTENSION_PACKED ||
           is_companion(name, extension) || is_pth_series(name, extension);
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
