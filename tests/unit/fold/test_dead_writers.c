/* One scene for each row of the tables in fold/dead_writers.h. */
#include "fold/dead_writers.h"
#include "fold/live_files.h"
#include "objects/whole_content.h"
#include "sys/clock.h"

#include <criterion/criterion.h>
#include <stdio.h>

#define NAME "model.safetensors"
#define HEADER "{\"w\":{\"dtype\":\"U8\",\"shape\":[4],\"data_offsets\":[0,4]}}"

/* What has the name when the fold comes. The event replaces OLD by NEW. */
enum live { OLD, NEW, CUT, NEWER, OTHER, MISSING };

struct scene {
    const char *row;
    enum event_state state;
    unsigned flags;
    enum live live;
    enum event_state outcome;
    enum event_kind kind;
    bool spoiled, has_copy, still_staged, was_new, host_down, exited;
};

static struct entry write_file(struct history *history, const char *name, const char *bytes,
                               time_t mtime)
{
    AUTO_CLOSE int fd = file_open_at(history->store.dir, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    uint64_t length = strlen(HEADER);
    cr_assert_eq(file_write_all(fd, &length, sizeof length), 0);
    cr_assert_gt(dprintf(fd, HEADER "%s", bytes), 0);
    cr_assert_eq(futimens(fd, (struct timespec[]){{mtime, 1}, {mtime, 1}}), 0);
    struct entry entry = {0};
    cr_assert_eq(live_read(history, name, &entry), 0);
    return entry;
}

/* Leaves the directory as the scene has it, and returns the event as its writer logged it. */
static struct event set_scene(struct history *history, const struct scene *scene)
{
    int dir = history->store.dir;
    struct entry old = write_file(history, NAME, "old!", 100),
                 new = write_file(history, "staged", "new!", 200);
    if (scene->has_copy)
        cr_assert_eq(live_keep(history, "staged", &new), 0);
    if (scene->live == NEW && !(scene->flags & EVENT_IN_PLACE))
        renameat(dir, "staged", dir, NAME);
    else if (scene->live == NEW)
        write_file(history, NAME, "new!", 200);
    else if (scene->live == MISSING)
        unlinkat(dir, NAME, 0);
    else if (scene->live != OLD)
        write_file(history, NAME, scene->live == CUT ? "ne" : "else",
                   scene->live == NEWER ? 400 : 250);
    if (!scene->still_staged)
        unlinkat(dir, "staged", 0);
    return (struct event){1,
                          scene->kind,
                          scene->state,
                          scene->flags | EVENT_HASHED,
                          .time = 300 * SECOND,
                          .path = NAME,
                          .staged = "staged",
                          .before = scene->was_new ? (struct stamp){0} : old.stamp,
                          .after = new.stamp,
                          .before_hash = old.hash,
                          .hash = new.hash};
}

static void check(const struct scene *scenes, size_t count)
{
    for (const struct scene *scene = scenes; scene < scenes + count; scene++) {
        char dir[] = "/tmp/ckptsafe-dead-XXXXXX";
        AUTO_HISTORY struct history *history = NULL;
        cr_assert_eq(history_open(mkdtemp(dir), true, &history), 0);
        struct log log = {
            "writer", {.host = host_self()}, .fate = FATE_DEAD, .exited = scene->exited};
        log.process.host.boot += scene->host_down;
        AUTO_LOGS struct logs logs = {0};
        cr_assert_eq(VEC_PUSH(&logs.all, &log), 0);
        cr_assert_eq(VEC_PUSH(&log.events, (struct logged){set_scene(history, scene), .log = &log}),
                     0);

        cr_assert_eq(dead_writers_resolve(history, &logs), 0, "%s", scene->row);

        const struct event *event = &log.events.items->event;
        cr_expect_eq(event->state, scene->outcome, "%s", scene->row);
        cr_expect_eq((event->flags & EVENT_SPOILED) != 0, scene->spoiled, "%s", scene->row);
        cr_expect_not(file_exists_at(history->store.dir, "staged"), "%s", scene->row);
        if (event->kind == EVENT_SAVE && event->state == EVENT_DONE)
            cr_expect_eq(objects_verify(history->objects, event->hash, NULL), 0, "%s", scene->row);
        tree_remove_at(AT_FDCWD, dir);
    }
}

Test(dead_writers, a_deletion_counts_if_the_name_is_gone)
{
    const struct scene scenes[] = {
        {"N1", EVENT_INTENT, 0, MISSING, EVENT_DONE, .kind = EVENT_DELETE},
        {"N2", EVENT_INTENT, 0, OLD, EVENT_CANCELLED, .kind = EVENT_DELETE},
    };
    check(scenes, COUNT_OF(scenes));
}

Test(dead_writers, a_staged_save_counts_if_its_rename_happened)
{
    const struct scene scenes[] = {
        {"S1", EVENT_INTENT, 0, NEW, EVENT_DONE, .has_copy = true},
        {"S2", EVENT_INTENT, 0, NEW, .outcome = EVENT_DONE},
        {"S3", EVENT_INTENT, EVENT_WHOLE, OLD, .outcome = EVENT_CANCELLED},
        {"S4", EVENT_INTENT, 0, OLD, EVENT_FAILED, .has_copy = true, .still_staged = true},
        {"S4, open", EVENT_OPEN, 0, OLD, EVENT_FAILED, .still_staged = true},
        {"T1", EVENT_INTENT, EVENT_UNNAMED, NEW, EVENT_DONE, .has_copy = true},
        {"T2", EVENT_INTENT, EVENT_UNNAMED, OLD, .outcome = EVENT_CANCELLED},
    };
    check(scenes, COUNT_OF(scenes));
}

Test(dead_writers, a_save_in_place_is_undone_only_on_proof)
{
    const unsigned copied = EVENT_IN_PLACE | EVENT_COPIED;
    const struct scene scenes[] = {
        {"P1", EVENT_INTENT, copied, OLD, EVENT_DONE, .has_copy = true},
        {"P2", EVENT_OPEN, copied, OLD, .outcome = EVENT_CANCELLED},
        {"P3", EVENT_INTENT, copied, NEW, EVENT_DONE, .host_down = true},
        {"P4, appended", EVENT_OPEN, copied | EVENT_APPENDED, CUT, .outcome = EVENT_DONE},
        {"P4, synced", EVENT_OPEN, copied | EVENT_SYNCED, CUT, .outcome = EVENT_DONE},
        {"P5", EVENT_LEFT, EVENT_IN_PLACE, CUT, EVENT_DONE, .was_new = true},
        {"P6", EVENT_OPEN, copied, OTHER, EVENT_FAILED, .spoiled = true, .host_down = true},
        {"P7", EVENT_OPEN, copied, CUT, EVENT_FAILED, .spoiled = true},
        {"P8", EVENT_OPEN, copied, OTHER, .outcome = EVENT_DONE},
        {"P8, no copy", EVENT_OPEN, EVENT_IN_PLACE, OTHER, EVENT_DONE, .host_down = true},
    };
    check(scenes, COUNT_OF(scenes));
}

Test(dead_writers, a_background_save_is_held_to_what_its_name_has)
{
    const unsigned unsynced = EVENT_BACKGROUND;
    const struct scene scenes[] = {
        {"B1", EVENT_DONE, unsynced | EVENT_APPENDED, CUT, EVENT_DONE, .has_copy = true},
        {"B2", EVENT_DONE, unsynced, NEW, EVENT_DONE, .has_copy = true},
        {"B3", EVENT_DONE, unsynced, NEW, .outcome = EVENT_DONE},
        {"B4", EVENT_DONE, unsynced, NEWER, .outcome = EVENT_DONE},
        {"B5", EVENT_DONE, unsynced, NEWER, EVENT_DONE, .has_copy = true},
        {"B6", EVENT_DONE, unsynced, OLD, .outcome = EVENT_FAILED},
        {"B7", EVENT_DONE, unsynced, MISSING, EVENT_DONE, .has_copy = true, .exited = true},
        {"B8", EVENT_DONE, unsynced, CUT, EVENT_FAILED, .spoiled = true, .has_copy = true},
        {"B8, gone", EVENT_DONE, unsynced, MISSING, EVENT_FAILED, .spoiled = true},
    };
    check(scenes, COUNT_OF(scenes));
}
