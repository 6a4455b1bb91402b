/* ckptsafe fork: a new directory at a version, with the history up to it. */
#include "rollback/fork/fork.h"

#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "report/version_description.h"

static int print_forked(const struct invocation *call, const struct fork_request *request)
{
    if (call->json)
        return print_json(
            json_pack(
                "{so so so sI sI sI sI sI sI so so}", "directory",
                json_text(request->history->store.dir_path), "version",
                json_ordinal(request->version->number), "to", json_text(request->to), "versions",
                (json_int_t)request->versions, "files", (json_int_t)request->files, "bytes",
                (json_int_t)request->bytes, "shared_bytes", (json_int_t)request->shared,
                "copied_bytes", (json_int_t)request->copied, "other_experiments_files",
                (json_int_t)request->foreign, "unprotected", json_texts(&request->unprotected),
                "left_out", json_texts(&request->left_out)),
            call->why);
    say("forked %s to %s: %llu file%s, %s, and %llu version%s of history (%s shared, %s copied)",
        version_label(request->version).text, request->to, (unsigned long long)request->files,
        plural(request->files), text_size(request->bytes).text,
        (unsigned long long)request->versions, plural(request->versions),
        text_size(request->shared).text, text_size(request->copied).text);
    if (request->foreign)
        say("left out %llu file%s of other experiments", (unsigned long long)request->foreign,
            plural(request->foreign));
    if (request->unprotected.count)
        say("also copied %zu small unprotected file%s, such as '%s', as of now",
            request->unprotected.count, plural(request->unprotected.count),
            request->unprotected.items[0]);
    return EXIT_FINE;
}

static int run_fork(const struct invocation *call)
{
    if (!*call->arguments[1])
        return invocation_refuse(call, "DIR is empty");
    AUTO_HISTORY struct history *history = NULL;
    struct version *version;
    lookup_await_spools(AWAIT_ALL);
    TRY(lookup_drain_into(call->arguments[1], call->why));
    TRY(lookup_experiment(call->dir, &history, call->why));
    TRY(lookup_version(history, call->arguments[0], &version, call->why));
    CLEANUP(fork_request_free)
    struct fork_request request = {history, version, call->arguments[1],
                                   .copy = flag_value(call, "copy")};
    TRY(fork_run(&request, call->why));
    return print_forked(call, &request);
}

const struct command COMMAND_FORK = {
    .name = "fork",
    .arguments = "REF DIR",
    .summary = "start a new directory at a version, with the history up to it",
    .details =
        "Makes DIR, which must be new or empty, with the files of REF and its experiment's "
        "history\n"
        "up to REF. Versions keep their numbers, metrics and tags. Training, pruning or deleting\n"
        "either directory leaves the other whole. DIR appears whole or not at all.\n\n"
        "The stored settings come along, but for the remote, and so do small unprotected files,\n"
        "as they are now. Packed history is shared by reflink or hard link where that is possible.",
    .least = 2,
    .most = 2,
    .flags =
        (const struct flag[]){
            {"copy", NULL, "copy the packed history instead of hard-linking it", 0}, {0}},
    .reports = true,
    .run = run_fork,
};
