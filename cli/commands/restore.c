/* ckptsafe restore: a copy of a version in another folder. */
#include "rollback/restore.h"

#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "report/version_description.h"

static int print_restored(const struct invocation *call, const struct restore *restore,
                          const struct version *version)
{
    if (call->json) {
        json_t *report = version_json(restore->history, version, &restore->tree);
        json_object_set_new(report, "to", json_text(restore->to));
        return print_json(report, call->why);
    }
    say("restored %llu file%s of %s, %s, to %s", (unsigned long long)restore->files,
        plural(restore->files), version_label(version).text, text_size(restore->bytes).text,
        restore->to);
    return EXIT_FINE;
}

static int run_restore(const struct invocation *call)
{
    const char *to = flag_value(call, "to");
    if (!to || !*to)
        return invocation_refuse(call, "restore needs --to DIR");
    AUTO_HISTORY struct history *history = NULL;
    struct version *version;
    lookup_await_spools(AWAIT_ALL);
    TRY(lookup_drain_into(to, call->why));
    TRY(lookup_experiment(call->dir, &history, call->why));
    TRY(lookup_version(history, call->arguments[0], &version, call->why));
    struct restore restore = {history, to, call->arguments + 1, .force = flag_value(call, "force")};
    int result = restore_version(&restore, version->number, call->why);
    if (result == 0)
        result = print_restored(call, &restore, version);
    tree_free(&restore.tree);
    return result;
}

const struct command COMMAND_RESTORE = {
    .name = "restore",
    .arguments = "REF --to DIR [PATH...]",
    .summary = "copy a version, or some of its files, to another folder",
    .details = "Copies REF's files, or only the given files and folders, into DIR, with their "
               "modes and\ntimes. Each is checked against its hash before any gets its name.",
    .least = 1,
    .most = ANY_NUMBER,
    .flags = (const struct flag[]){{"to", "DIR", "where to; it is made if need be", 0},
                                   {"force", NULL, "replace files that are there", 'f'},
                                   {0}},
    .reports = true,
    .run = run_restore,
};
