/* ckptsafe forget: deletes a history. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/history_access.h"
#include "report/json_values.h"
#include "store/space/removed_dirs.h"
#include "sys/text.h"
#include "upkeep/history_summary.h"
#include "upkeep/space/forgetting.h"

#include <strings.h>

static int ask_first(const char *dir, const struct history_summary *summary, struct buf *why)
{
    AUTO_BUF struct buf shown = {0};
    char answer[16] = "";
    text_escape(&shown, dir);
    fprintf(stderr, "Delete the history of '%s' (%llu version%s, %s) for good? [y/N] ",
            buf_text(&shown), (unsigned long long)summary->versions, plural(summary->versions),
            text_size(summary->stored_bytes).text);
    if (!fgets(answer, sizeof answer, stdin) || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    answer[strcspn(answer, " \r\n")] = '\0';
    if (strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0)
        return 0;
    problem_say(why, "nothing was deleted");
    return problem_hint(why, "answer y, or use --force");
}

static int open_named(const char *given, struct history **history, bool *removed, struct buf *why)
{
    AUTO_FREE char *in_trash = file_exists_at(AT_FDCWD, given) ? NULL : removed_dir_find(given);
    *removed = in_trash;
    return in_trash ? history_access_current(in_trash, SCAN_FOR_NEW_WRITERS, history, why)
                    : lookup_current_history(given, SCAN_FOR_NEW_WRITERS, history, why);
}

static int run_forget(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    struct history_summary summary = {0};
    bool removed;
    lookup_await_spools(AWAIT_ALL);
    forgetting_finish(call->dir);
    TRY(open_named(call->dir, &history, &removed, call->why));
    AUTO_FREE char *dir = removed_dir_former_path(history->store.dir_path);
    if (!dir)
        return problem_with(call->why, -ENOMEM, "cannot start");
    if (!removed)
        TRY(forgetting_check(history, call->why));
    history_summary_make(history, &summary);
    if (!flag_value(call, "force"))
        TRY(ask_first(dir, &summary, call->why));
    int result = removed ? removed_run_delete(history->store.dir_path) : 0;
    if (result < 0)
        return problem_with(call->why, result, "cannot forget the history of '%s'", dir);
    if (!removed)
        TRY(forgetting_do(history, call->why));
    if (call->json)
        return print_json(json_pack("{so sI sI}", "directory", json_text(dir), "versions",
                                    (json_int_t)summary.versions, "freed_bytes",
                                    (json_int_t)summary.stored_bytes),
                          call->why);
    say("forgot %llu version%s of '%s' and freed %s", (unsigned long long)summary.versions,
        plural(summary.versions), dir, text_size(summary.stored_bytes).text);
    return EXIT_FINE;
}

const struct command COMMAND_FORGET = {
    .name = "forget",
    .summary = "delete a history, and leave the live files",
    .details = "Deletes the directory's whole history, with its tags and its policy, after asking. "
               "The live\nfiles stay. It refuses while a job is saving there, or the live files "
               "await recovery. -C\nmay name a directory that was removed.",
    .flags = (const struct flag[]){{"force", NULL, "do not ask", 'f'}, {0}},
    .reports = true,
    .run = run_forget,
};
