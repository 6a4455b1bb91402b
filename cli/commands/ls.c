/* ckptsafe ls: every history below a folder. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "ledger/refs.h"
#include "report/space/history_row.h"
#include "report/version_table.h"
#include "sys/path.h"

#define ROW_FORMAT "%8s  %7s  %8s  %-14s  %-12s  %10s  %10s  %s%s%s"

struct totals {
    uint64_t live, stored, removed;
};

static void print_row(const struct history_row *row, const char *root, const char *given)
{
    const struct history_summary *summary = &row->summary;
    char versions[24], state[48] = "-";
    snprintf(versions, sizeof versions, "%llu", (unsigned long long)summary->versions);
    if (row->removed || row->running)
        snprintf(state, sizeof state, "%s", row->removed ? "removed" : "running");
    else if (summary->last_seen)
        snprintf(state, sizeof state, "%s ago", version_table_age(summary->last_seen).text);
    const char *below = path_below(root, row->path);
    bool bare = below && str_equal(given, ".");
    say(ROW_FORMAT, versions, ref_number(summary->epoch).text, ref_number(summary->step).text,
        history_row_health(row), state, text_size(summary->live_bytes).text,
        text_size(summary->stored_bytes).text, bare ? "" : given,
        !below || bare || str_ends(given, "/") ? "" : "/", below ? below : "");
}

static void print_totals(size_t count, const struct totals *totals, const char *given)
{
    if (!count)
        say("no history lies below '%s'", given);
    else
        say("%zu histor%s: %s live, %s stored%s%s%s", count, count == 1 ? "y" : "ies",
            text_size(totals->live).text, text_size(totals->stored).text,
            totals->removed ? ", of which " : "",
            totals->removed ? text_size(totals->removed).text : "",
            totals->removed ? " is of removed runs" : "");
}

static int run_ls(const struct invocation *call)
{
    const char *given = call->count ? call->arguments[0] : call->dir;
    AUTO_FREE char *joined = call->count && *given != '/' && !str_equal(call->dir, ".")
                                 ? path_join(call->dir, given)
                                 : NULL;
    AUTO_FREE char *root = NULL;
    AUTO_HISTORY_SEARCH struct history_search search = {0};
    given = joined ? joined : given;
    TRY(lookup_all(given, &root, &search, call->why));
    json_t *rows = call->json ? json_array() : NULL;
    struct totals totals = {0};
    if (!call->json && search.found.count)
        say(ROW_FORMAT, "VERSIONS", "EPOCH", "STEP", "HEALTH", "LAST SEEN", "LIVE", "STORED",
            "PATH", "", "");
    VEC_EACH (found, &search.found) {
        struct history_row row = history_row_make(found);
        if (row.path && call->json)
            json_array_append_new(rows, history_row_json(&row));
        else if (row.path)
            print_row(&row, root, given);
        totals.live += row.summary.live_bytes;
        totals.stored += row.summary.stored_bytes;
        totals.removed += row.removed ? row.summary.stored_bytes : 0;
        free(row.path);
    }
    if (call->json)
        return print_json(rows, call->why);
    print_totals(search.found.count, &totals, given);
    return EXIT_FINE;
}

const struct command COMMAND_LS = {
    .name = "ls",
    .arguments = "[ROOT]",
    .summary = "list every history below a folder, with its size",
    .details = "Lists every history below ROOT (default: the directory of -C), those of removed "
               "runs too:\nits versions, the newest one's epoch, step and health, whether a job is "
               "running, and the\nsize of the live files and of the history.",
    .most = 1,
    .reports = true,
    .run = run_ls,
};
