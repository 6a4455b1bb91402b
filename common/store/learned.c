#include "store/learned.h"

#include "store/record.h"
#include "sys/path.h"

static const char *const PREFIXES[] = {[LESSON_MODEL] = "model", [LESSON_STEPS] = "steps"};

static bool steps_met;

static struct store_name file_for(enum lesson lesson, const char *name)
{
    return store_keyed_name(PREFIXES[lesson], name_pattern(name));
}

bool learned_has(const char *dir, enum lesson lesson, const char *name)
{
    AUTO_FREE char *store = store_path_for(dir);
    AUTO_FREE char *path = store ? path_join(store, file_for(lesson, name).text) : NULL;
    bool known = path && file_exists_at(AT_FDCWD, path);
    if (known && lesson == LESSON_STEPS)
        __atomic_store_n(&steps_met, true, __ATOMIC_RELAXED);
    return known;
}

int learned_add(const char *dir, enum lesson lesson, const char *name, const char *why)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_BUF struct buf text = {0};
    TRY(store_open(dir, true, &store));
    record_begin(&text, "learned");
    record_put_text(&text, "name", name);
    record_put_text(&text, "why", why);
    record_end(&text);
    return store_put_shared(&store, store.root, file_for(lesson, name).text, &text, PUT_NEW);
}

bool learned_steps_were_met(void)
{
    return __atomic_load_n(&steps_met, __ATOMIC_RELAXED);
}

enum name_class learned_class(const char *dir, const char *name, enum name_class by_name)
{
    bool open = by_name == NAME_SIDECAR || by_name == NAME_OTHER || by_name == NAME_WEAK;
    return open && learned_has(dir, LESSON_MODEL, name) ? NAME_CHECKPOINT : by_name;
}

/* A lesson whose text is damaged holds all the same, and has nothing to show. */
static int add_lesson(const struct store *store, enum lesson lesson, const char *file,
                      lessons *list)
{
    AUTO_BUF struct buf text = {0};
    struct record record;
    if (file_load_at(store->root, file, 4 * KIB, &text) < 0 ||
        !record_next(&(struct record_reader){.text = text.data, .length = text.length}, &record))
        return 0;
    const char *name = record_text(&record, "name"), *why = record_text(&record, "why");
    if (!name || !why)
        return 0;
    TRY(VEC_PUSH(list, (struct learned){.lesson = lesson}));
    struct learned *added = VEC_LAST(list);
    return (added->name = strdup(name)) && (added->why = strdup(why)) ? 0 : -ENOMEM;
}

int learned_list(const struct store *store, lessons *list)
{
    for (enum lesson lesson = 0; lesson < COUNT_OF(PREFIXES); lesson++) {
        AUTO_STRINGS strings files = {0};
        TRY(dir_list_prefixed_at(store->root, ".", PREFIXES[lesson], &files));
        strings_sort(&files);
        VEC_EACH (file, &files)
            TRY(add_lesson(store, lesson, *file, list));
    }
    return 0;
}

void lessons_free(lessons *list)
{
    VEC_EACH (each, list) {
        free(each->name);
        free(each->why);
    }
    VEC_FREE(list);
}
