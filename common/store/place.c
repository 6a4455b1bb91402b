#include "store/place.h"

#include "formats/format.h"
#include "frameworks/frameworks.h"
#include "store/carried_history.h"
#include "store/learned.h"
#include "store/settings.h"
#include "store/space/removed_dirs.h"
#include "store/store.h"
#include "store/word_lists.h"
#include "sys/disk.h"
#include "sys/path.h"
#include "sys/peek.h"

#include <limits.h>

/* Orbax's files lie four folders below their step. Further up, a folder is a step only if its
 * parent has a store already. */
#define STEP_DEPTH_BY_NAME 5

bool place_may_matter(const char *path)
{
    return settings()->include || settings()->set || name_classify(path_base(path)) != NAME_IGNORED;
}

enum name_class place_classify(const char *path)
{
    const struct settings *globs = settings();
    if (globs->exclude && globs_match(globs->exclude, path))
        return NAME_IGNORED;
    enum name_class class = name_classify(path_base(path));
    if ((globs->include && globs_match(globs->include, path)) ||
        (globs->set && class != NAME_TEMP && globs_match(globs->set, path)))
        return NAME_CHECKPOINT;
    return class == NAME_WEAK && path_suggests_checkpoint(path) ? NAME_CHECKPOINT : class;
}

static bool in_system_folder(const char *path)
{
    static const char *const FOLDERS[] = {"/proc",          "/sys",
                                          "/dev",           "/etc",
                                          "/boot",          "/bin",
                                          "/sbin",          "/lib",
                                          "/lib64",         "/snap",
                                          "/run/user",      "/run/lock",
                                          "/usr/bin",       "/usr/sbin",
                                          "/usr/lib",       "/usr/lib64",
                                          "/usr/libexec",   "/usr/include",
                                          "/usr/share",     "/usr/local/bin",
                                          "/usr/local/lib", "/usr/local/share",
                                          "/var/cache",     "/var/log",
                                          "/var/lib/dpkg",  "/var/lib/docker"};
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++)
        if (path_below(FOLDERS[i], path))
            return true;
    return false;
}

bool place_is_of_the_system(const char *path)
{
    return strstr(path, "-packages") || str_starts(path, "/proc/") || str_starts(path, "/dev/") ||
           str_starts(path, "/sys/");
}

static bool in_private_folder(const char *path)
{
    const char *hidden = strstr(path, "/.");
    return (hidden && strchr(hidden + 1, '/')) || strstr(path, "/site-packages/") ||
           strstr(path, "/dist-packages/") || strstr(path, "/__pycache__/");
}

/* The length of the deepest CKPTSAFE_DIR that is or holds `path`, or -1. */
static ssize_t named_prefix(const char *path)
{
    AUTO_FREE char *dir = malloc(PATH_MAX);
    ssize_t longest = -1;
    for (const char *list = settings()->dirs; dir && list_next(&list, dir, PATH_MAX);) {
        AUTO_FREE char *real = realpath(dir, NULL);
        if (real && (path_below(real, path) || str_equal(real, path)))
            longest = MAX(longest, real[1] ? (ssize_t)strlen(real) : 0);
    }
    return longest;
}

static bool can_hold_store(const char *dir)
{
    return *dir && !path_is_temp_root(dir) &&
           (faccessat(AT_FDCWD, dir, W_OK, 0) == 0 || error_is_trouble(last_error()));
}

/* Whether the folder `name` in `parent` has no history of its own, and its name's kind is known. */
static bool is_learned_step(const char *parent, const char *name)
{
    if (!strpbrk(name, "0123456789") || !learned_has(parent, LESSON_STEPS, name))
        return false;
    AUTO_FREE char *path = path_join(parent, name);
    return path && !store_exists(path);
}

/* X-tmp is only a name, unless X is there or would be a step. */
static bool stages_for_sibling(const char *parent, const char *name)
{
    const char *inner = name;
    size_t length = folder_staged_for(&inner);
    AUTO_FREE char *sibling = length ? str_format("%s/%.*s", parent, (int)length, inner) : NULL;
    AUTO_FREE char *removed = sibling ? removed_dir_find(sibling) : NULL;
    return removed ||
           (sibling && (store_exists(sibling) || is_learned_step(parent, path_base(sibling))));
}

/* What the folder `name` is, by its name and by what lies around it. */
static enum folder_class classify_in(const char *parent, const char *name)
{
    enum folder_class class = folder_classify(name, strlen(name));
    if (class != FOLDER_PLAIN && class != FOLDER_NUMBER)
        return class;
    /* checkpoints/000100 */
    if (class == FOLDER_NUMBER && *name == '0' && strlen(name) >= 5 &&
        text_mentions(path_base(parent), "checkpoint ckpt"))
        return FOLDER_STEP;
    return stages_for_sibling(parent, name) ? FOLDER_TEMP
           : is_learned_step(parent, name)  ? FOLDER_STEP
                                            : class;
}

/* Walks up from `folder`, cutting it as it goes, and returns the length of the checkpoint
 * directory's path. It never passes `floor`. */
static size_t climb_step_folders(char *folder, size_t floor, enum folder_class *outermost)
{
    size_t length = strlen(folder);
    bool adjacent = true;
    for (int depth = 0; depth <= STEP_DEPTH_MAX && strlen(folder) > floor; depth++) {
        char *slash = strrchr(folder, '/');
        *slash = '\0';
        enum folder_class class = classify_in(folder, slash + 1);
        if (!depth && folder_holds_training_state(slash + 1) && store_exists(folder))
            length = strlen(folder);
        /* A store in a framework's nest would be taken for a checkpoint. */
        const char *above = path_base(folder);
        const struct framework *nesting = framework_nesting_in(above, strlen(above));
        if (class == FOLDER_CHECKPOINT && nesting && str_starts(slash + 1, nesting->nested) &&
            strlen(folder) > floor)
            *strrchr(folder, '/') = '\0';
        bool unsure = (class == FOLDER_NUMBER && !adjacent) || depth >= STEP_DEPTH_BY_NAME;
        if (class == FOLDER_PLAIN || (depth >= STEP_DEPTH_BY_NAME && class < FOLDER_STEP) ||
            (unsure && !store_exists(folder))) {
            adjacent = false;
        } else if (can_hold_store(folder)) {
            length = strlen(folder);
            /* A step folder is still one inside an experiment's numbered folder. */
            if (*outermost != FOLDER_TEMP && !(class == FOLDER_NUMBER && *outermost))
                *outermost = class;
        }
    }
    return length;
}

static int find_directory(struct place *place, bool is_folder, size_t floor)
{
    AUTO_FREE char *folder = is_folder ? strdup(place->path) : path_folder(place->path);
    if (!folder)
        return -ENOMEM;
    place->has_store = store_exists(folder);
    size_t whole = strlen(folder), length = whole;
    if (!place->has_store)
        length = climb_step_folders(folder, floor, &place->folder);
    if (!(place->dir = strndup(place->path, length)))
        return -ENOMEM;
    if (length < whole)
        place->has_store = store_exists(place->dir);
    place->relative = place->path + length + (place->path[length] == '/');
    return 0;
}

static enum protection protection_of(const struct place *place)
{
    if (place->name <= NAME_TEMP)
        return UNPROTECTED;
    /* A temp folder is taken in when it is renamed, unless it turns out to be a lasting home. */
    if (place->folder == FOLDER_TEMP)
        return place->name == NAME_CHECKPOINT && file_exists_at(AT_FDCWD, place->path)
                   ? PROTECTED
                   : UNPROTECTED;
    if (place->name == NAME_CHECKPOINT || (place->name == NAME_COMPANION && place->has_store))
        return PROTECTED;
    if (place->has_store && place->folder >= FOLDER_STEP && !str_ends(place->path, ".txt"))
        return PROTECTED;
    if (place->name == NAME_SIDECAR || place->name == NAME_COMPANION)
        return IF_NEAR_A_SAVE;
    return place->has_store ? IF_KNOWN_FORMAT : UNPROTECTED;
}

int place_find(int dir, const char *path, int flags, struct place *place)
{
    *place = (struct place){0};
    TRY(path_resolve(dir, path, flags & PLACE_FOLLOW, &place->path));
    ssize_t floor = settings()->dirs ? named_prefix(place->path) : 0;
    if (floor < 0 || (!floor && in_system_folder(place->path)) ||
        in_private_folder(place->path + floor) || strstr(place->path, "/" STORE_NAME) ||
        globs_match(settings()->exclude, place->path) ||
        (settings()->store && path_below(settings()->store, place->path)))
        return 0;
    TRY(find_directory(place, flags & PLACE_FOLDER, floor));
    if ((place->carried = carried_any() && carried_includes(place->path, place->dir))) {
        place->has_store = false;
        return 0;
    }
    place->allowed = true;
    place->named = settings()->dirs || globs_match(settings()->include, place->path);
    if (flags & PLACE_FOLDER)
        return 0;
    /* A symlink's own name counts too: model.pt may lead to a blob. */
    place->name = name_classify(path_base(path)) == NAME_CHECKPOINT ? NAME_CHECKPOINT
                                                                    : place_classify(place->path);
    if (place->has_store)
        place->name = learned_class(place->dir, path_base(place->path), place->name);
    place->protection = protection_of(place);
    return 0;
}

void place_free(struct place *place)
{
    cleanup_free(&place->path);
    cleanup_free(&place->dir);
    *place = (struct place){0};
}

bool file_is_known_format(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return false;
    struct source source = source_of_fd(fd, status.st_size);
    return format_recognise(&source) != NULL;
}

void place_take_for_checkpoint(struct place *place)
{
    place->name = NAME_CHECKPOINT;
    place->protection = PROTECTED;
}

size_t place_step_folder(const char *dir, const char *path)
{
    enum folder_class class;
    AUTO_FREE char *top = strndup(path, strcspn(path, "/"));
    return top && is_learned_step(dir, top) ? strlen(top) : path_step_folder(path, true, &class);
}

bool place_may_be_sidecar(const struct place *place)
{
    return place->protection == IF_NEAR_A_SAVE ||
           (place->protection == IF_KNOWN_FORMAT && place->has_store &&
            !strchr(path_base(place->path), '.'));
}

bool place_covers(const struct place *place, int fd)
{
    return place->protection == PROTECTED ||
           (place->protection == IF_KNOWN_FORMAT && file_is_known_format(fd));
}

bool place_holds_known_format(const struct place *place)
{
    AUTO_PEEK struct peek file = peek_open(place->path);
    return file.fd >= 0 && file_is_known_format(file.fd);
}

void place_warn_unseen(const char *path, int error)
{
    enum folder_class class;
    if (error_is_trouble(error) &&
        (place_classify(path) >= NAME_COMPANION || path_step_folder(path, true, &class)))
        notice_once("", "history misses a change to '%s', and a power cut may undo it: %s", path,
                    strerror(-error));
}
