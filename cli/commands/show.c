/* ckptsafe show: one version, its files and where it came from. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/live_files.h"
#include "ledger/dropped_state.h"
#include "ledger/last_good.h"
#include "report/version_description.h"
#include "report/version_table.h"
#include "sets/reasons.h"

static void print_field(const char *name, const char *value, const char *remark)
{
    if (value)
        say("%-8s %s%s", name, value, remark);
}

static void print_state(const struct history *history, const struct version *version)
{
    static const char *const HEALTH[FINITENESS_COUNT] = {
        "not checked yet", "finite", "not finite: it has a NaN, or new Infs",
        "unknown: its numbers cannot be read", "only the NaNs that it had from the start"};
    say("%s%s", version_label(version).text, live_holds_version(history, version) ? ", live" : "");
    say("%-8s %s (%s ago)", "time", version_time(version).text,
        version_table_age(version->time).text);
    if (version->source)
        say("%-8s %s to v%u", "kind", VERSION_KINDS[version->kind], version->source);
    else
        print_field("kind", VERSION_KINDS[version->kind], "");
    print_field("state",
                !version->incomplete ? "complete"
                : version->lacks     ? "incomplete: it lacks "
                                     : "incomplete",
                version->lacks ? version->lacks : "");
    for (const struct flagged_group *flagged = version->flagged; flagged; flagged = flagged->next) {
        AUTO_BUF struct buf why = {0};
        reason_put(&why, &flagged->reason);
        print_field(flagged->reason.judgement == JUDGED_BROKEN ? "broken" : "doubtful",
                    buf_text(&why), "");
    }
    print_field("health", HEALTH[version->finite], "");
    if (version->spike) {
        AUTO_BUF struct buf spike = {0};
        spike_put(&spike, version->spike);
        print_field("spike", buf_text(&spike),
                    version->spike->recovered ? "; the run came back" : "");
    }
    VEC_EACH (metric, &version->metrics)
        say("%-8s %s = %g", "metric", metric->name, metric->value);
    VEC_EACH (tag, &history->tags)
        print_field("tag", tag->version == version->number ? tag->name : NULL, "");
}

static void print_origin(const struct origin *origin)
{
    print_field("command", origin->command, "");
    print_field("in", origin->cwd, "");
    print_field("host", origin->host, "");
    print_field("rank", origin->rank, "");
    print_field("job", origin->job, "");
    print_field("git", origin->commit,
                origin->dirty < 0 ? ""
                : origin->dirty   ? " (dirty)"
                                  : " (clean)");
}

static int run_show(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_TREE struct tree tree = {0};
    struct version *version;
    TRY(lookup_experiment(call->dir, &history, call->why));
    TRY(lookup_version(history, call->count ? call->arguments[0] : "latest", &version, call->why));
    int result = tree_of(history, version->number, &tree);
    if (result < 0)
        return problem_with(call->why, result, "cannot list the files");
    if (call->json) {
        json_t *report = version_json(history, version, &tree);
        json_object_set_new(report, "lacks", json_text(version->lacks));
        json_object_set_new(report, "origin", version_origin_json(version));
        return print_json(report, call->why);
    }
    print_state(history, version);
    if (version->origin)
        print_origin(version->origin);
    puts("\nfiles (* changed in this version)");
    VEC_EACH (each, &tree.entries) {
        const struct entry *entry = *each;
        char mark = entry->version == version->number ? '*' : ' ';
        if (entry->type == ENTRY_FILE)
            say("%c %10s  %s  %s%s", mark, text_size(entry->stamp.size).text,
                hash_text(entry->hash).text, tree_path(history, entry),
                entry_lacks_optimizer(entry) ? " (optimizer state dropped)" : "");
        else if (entry->type == ENTRY_SYMLINK)
            say("%c %10s  %32s  %s -> %s", mark, "symlink", "", tree_path(history, entry),
                entry->link);
    }
    return EXIT_FINE;
}

const struct command COMMAND_SHOW = {
    .name = "show",
    .arguments = "[REF]",
    .summary = "describe one version: its files and where it came from",
    .details =
        "Describes one version (default: latest): its metrics, its files with their XXH3-128, and "
        "the\ncommand line, host, rank, job and git commit of the run that saved it.",
    .most = 1,
    .reports = true,
    .run = run_show,
};
