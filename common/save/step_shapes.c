#include "save/step_shapes.h"

#include "save/early_pointers.h"
#include "save/first_saves.h"
#include "save/folder_rename.h"
#include "store/learned.h"
#include "store/place.h"
#include "store/role.h"
#include "store/word_lists.h"
#include "sys/notice.h"
#include "sys/path.h"

#include <ctype.h>
#include <stdio.h>

#define DIGITS "0123456789"

/* Before a number, these say that it counts something other than time. */
#define NO_STEP_WORDS                                                                              \
    "run runs exp experiment trial seed fold split version job task sweep config cfg lr wd bs "    \
    "batch size dim depth width k n rank worker node gpu proc client agent member ensemble layer " \
    "block expert class subject user part shard chunk data sample scene"

/* A folder with one of these in its name holds no samples, whatever its files say. */
#define STEP_WORDS "model ckpt checkpoint policy snap save state step iter epoch update round"

/* Whether `later` comes after `earlier`, its sibling, by a number that may count steps. */
static bool counts_on(const char *earlier, const char *later)
{
    for (const char *name = later; *later;) {
        size_t plain = strcspn(later, DIGITS);
        earlier += plain;
        later += plain;
        size_t before = strspn(earlier, DIGITS), now = strspn(later, DIGITS);
        bool is_score = (later[now] == '.' && isdigit((unsigned char)later[now + 1])) ||
                        (later > name + 1 && later[-1] == '.' && isdigit((unsigned char)later[-2]));
        if (now && !is_score && (before != now || memcmp(earlier, later, now) != 0)) {
            const char *number = folder_has_date(name) ? name + strcspn(name, DIGITS) : later;
            struct word word = word_before(name, number, "-_=.+ ");
            return strtoull(later, NULL, 10) > strtoull(earlier, NULL, 10) &&
                   !word_among(NO_STEP_WORDS, word.start, word.length);
        }
        earlier += before;
        later += now;
    }
    return false;
}

/* The name that starts at `text`, less any word for staging. */
static char *lasting_name(const char *text)
{
    AUTO_FREE char *name = strndup(text, strcspn(text, "/"));
    const char *inner = name;
    size_t length = name ? folder_staged_for(&inner) : 0;
    return length ? strndup(inner, length) : TAKE(name, NULL);
}

static bool has_staged_file(const char *dir)
{
    AUTO_STRINGS strings names = {0};
    return dir_list_prefixed_at(AT_FDCWD, dir, STAGED_PREFIX, &names) < 0 || names.count;
}

/* The store holds nothing but what the parent's has taken in since, and is kept all the same. */
static void retire_store(const char *parent, const char *dir)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_FREE char *inner = store_path_for(dir);
    AUTO_CLOSE int leftovers =
        store_open(parent, false, &store) < 0 ? -1 : store_folder(&store, FOLDER_LEFTOVERS);
    struct store_name kept = store_keyed_name("store", random_number());
    if (inner && leftovers >= 0)
        renameat(AT_FDCWD, inner, leftovers, kept.text);
}

struct shape {
    char *parent, *name; /* of the later folder */
    strings folders;     /* its earlier siblings, in order */
    bool trained;
    strings dirs; /* the checkpoint directories in those */
};

static void shape_free(struct shape *shape)
{
    free(shape->parent);
    free(shape->name);
    strings_free(&shape->folders);
    strings_free(&shape->dirs);
}

/* Adds `dir` if it lies in an earlier sibling of a folder in `path`. -EBUSY if that is no step. */
static int add_if_sibling(struct shape *shape, const struct first_saves *saves, const char *path,
                          bool is_folder)
{
    size_t common = 0;
    for (size_t i = 0; path[i] && path[i] == saves->dir[i]; i++)
        common = path[i] == '/' ? i + 1 : common;
    AUTO_FREE char *earlier = lasting_name(saves->dir + common);
    AUTO_FREE char *later = lasting_name(path + common);
    if (!earlier || !later || common < 2 || (!is_folder && !strchr(path + common, '/')) ||
        !roles_are_siblings(earlier, later) || !counts_on(earlier, later) ||
        (shape->parent && strlen(shape->parent) != common - 1))
        return 0;
    AUTO_FREE char *folder = str_format("%.*s%s", (int)common, path, earlier);
    AUTO_FREE char *dir =
        folder ? str_format("%s%s", folder, strchrnul(saves->dir + common, '/')) : NULL;
    if (!dir || !saves->single || (store_exists(dir) && has_staged_file(dir)))
        return -EBUSY;
    if (!shape->parent && !(shape->parent = strndup(path, common - 1)))
        return -ENOMEM;
    shape->trained |= saves->trained || text_mentions(later, STEP_WORDS);
    free(shape->name);
    shape->name = TAKE(later, NULL);
    TRY(strings_have(&shape->folders, folder) ? 0 : strings_add(&shape->folders, folder));
    return strings_add(&shape->dirs, dir);
}

static bool can_be_checkpoint_directory(const char *dir)
{
    AUTO_PLACE struct place place = {0};
    AUTO_FREE char *step = path_join(dir, "step-1");
    return step && place_find(AT_FDCWD, step, PLACE_FOLDER, &place) == 0 && place.allowed &&
           str_equal(place.dir, dir);
}

bool step_shapes_consider(const char *path, bool is_folder, bool (*make_ready)(const char *dir))
{
    CLEANUP(shape_free) struct shape shape = {0};
    CLEANUP(first_saves_free) first_saves_list all = first_saves_copy();
    VEC_EACH (saves, &all)
        if (add_if_sibling(&shape, saves, path, is_folder) < 0)
            return false;
    if (!shape.trained || !can_be_checkpoint_directory(shape.parent) || !make_ready(shape.parent))
        return false;
    first_saves_forget_below(shape.parent);
    int result = learned_add(shape.parent, LESSON_STEPS, shape.name,
                             "a run saved one checkpoint in each of several such folders");
    if (result < 0) /* another rank has seen to it */
        return result == -EEXIST;
    notice(NOTICE_DEBUG, "folders like '%s' are steps of '%s'", shape.name, shape.parent);
    struct stamp newest;
    stamp_at(AT_FDCWD, *VEC_LAST(&shape.folders), &newest);
    VEC_EACH (dir, &shape.dirs)
        retire_store(shape.parent, *dir);
    VEC_EACH (folder, &shape.folders)
        folder_take_in(*folder);
    early_pointers_take_in(shape.parent, newest.mtime, INT64_MAX);
    return true;
}
