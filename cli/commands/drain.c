/* ckptsafe drain: waits until what is in the spool is in its place. */
#include "cli/drain_progress.h"
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/history_access.h"
#include "report/spool_status.h"
#include "spool/copies.h"
#include "store/settings.h"
#include "sys/text.h"
#include "upkeep/drain/failing_entries.h"

struct draining {
    char *dir; /* NULL for all that the spools hold */
    strings spools;

    /* Results: */
    uint64_t files, bytes;
    strings set_aside;
};

static void draining_free(struct draining *draining)
{
    free(draining->dir);
    strings_free(&draining->spools);
    strings_free(&draining->set_aside);
}

static int take_spool_flag(const struct invocation *call)
{
    const char *given = flag_value(call, "spool");
    if (given && !*given)
        return invocation_refuse(call, "--spool needs a directory");
    invocation_export_settings(call);
    if (given && !(settings()->spool && getenv("CKPTSAFE_SPOOL")))
        return invocation_refuse(call, "--spool '%s': expected a directory", given);
    if (given && access(settings()->spool, F_OK) < 0)
        return problem_with(call->why, last_error(), "cannot use '%s'", given);
    return 0;
}

/* A spool that is named needs no store, which may be out of reach or not made yet. */
static int choose_spools(const struct invocation *call, struct draining *draining)
{
    AUTO_HISTORY struct history *history = NULL;
    if (settings()->spool && !call->has_dir)
        return strings_add(&draining->spools, settings()->spool);
    if (!settings()->spool)
        TRY(lookup_directory(call->dir, &draining->dir, call->why));
    else if (!(draining->dir = lookup_future_path(call->dir)))
        return problem_with(call->why, -ENOENT, "cannot use '%s'", call->dir);
    if (flag_value(call, "spool") || !store_exists(draining->dir))
        return strings_add(&draining->spools, settings()->spool);
    TRY(history_access_open(draining->dir, false, &history, call->why));
    int result = store_spools_find(history, &draining->spools);
    return result < 0 ? problem_with(call->why, result, "cannot read the store") : 0;
}

/* It goes on only while the queue gets shorter. */
static int await_or_set_aside(const struct invocation *call, struct spool *spool, const char *dir)
{
    struct backlog left;
    struct drain_goal goal = {.dir = dir};
    int result;
    while ((result = drain_wait(spool, goal, call->why)) < 0 &&
           drainer_backlog(spool, &goal, &left) == 0 && left.error) {
        size_t entries = left.entries;
        if (!flag_value(call, "set-aside")) {
            buf_puts(call->why, "; if it can never drain, add --set-aside");
            break;
        }
        TRY(failing_entries_set_aside(spool, dir, call->why));
        if (drainer_backlog(spool, &goal, &left) < 0 || left.entries >= entries)
            break;
        buf_free(call->why);
    }
    return result;
}

static int drain_spool(const struct invocation *call, const char *path, struct draining *draining)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_STRINGS strings earlier = {0}, stale = {0};
    struct backlog backlog;
    struct stamp stamp;
    int result = spool_open(path, false, &spool);
    if (result == -ENOENT)
        return 0;
    if (result < 0 || (result = drainer_backlog(&spool, &(struct drain_goal){.dir = draining->dir},
                                                &backlog)) < 0)
        return problem_say(call->why, "'%s' cannot be a spool: %s", path, spool_strerror(result));
    spool_stale_files(&spool, &earlier);
    TRY(await_or_set_aside(call, &spool, draining->dir));
    spool_copies_sweep(&spool); /* of a drainer that was killed */
    spool_stale_files(&spool, &stale);
    VEC_EACH (file, &stale)
        if (!strings_have(&earlier, *file) && stamp_at(AT_FDCWD, *file, &stamp) == 0) {
            strings_add(&draining->set_aside, *file);
            backlog.files -= MIN(backlog.files, 1);
            backlog.bytes -= MIN(backlog.bytes, stamp.size);
        }
    draining->files += backlog.files;
    draining->bytes += backlog.bytes;
    return 0;
}

static int run_drain(const struct invocation *call)
{
    CLEANUP(draining_free) struct draining draining = {0};
    TRY(take_spool_flag(call));
    TRY(choose_spools(call, &draining));
    VEC_EACH (spool, &draining.spools)
        TRY(drain_spool(call, *spool, &draining));
    if (call->json)
        return print_json(json_pack("{so so sI sI so}", "directory", json_text(draining.dir),
                                    "spools", json_texts(&draining.spools), "files",
                                    (json_int_t)draining.files, "bytes", (json_int_t)draining.bytes,
                                    "set_aside", json_texts(&draining.set_aside)),
                          call->why);
    VEC_EACH (file, &draining.set_aside)
        say("set aside %s", *file);
    if (draining.files)
        say("drained %llu file%s, %s", (unsigned long long)draining.files, plural(draining.files),
            text_size(draining.bytes).text);
    else
        say("nothing is left to drain on this host");
    return EXIT_FINE;
}

const struct command COMMAND_DRAIN = {
    .name = "drain",
    .summary = "wait until the saves in the spool are in their places",
    .details =
        "Waits until all that is now in this host's spool has drained, or with -C only what is\n"
        "for that directory. Without --spool or CKPTSAFE_SPOOL, the directory's history says\n"
        "where its spools are. A save that cannot drain stays in the spool, and the status is 1.\n"
        "With --set-aside, that save and all that follows it in its directory go to the spool's\n"
        "stale/ instead, for a week.",
    .flags = (const struct flag[]){{"spool", "DIR", "the spool (default: $CKPTSAFE_SPOOL)", 0},
                                   {"set-aside", NULL, "give up what cannot drain", 0},
                                   {0}},
    .reports = true,
    .run = run_drain,
};
