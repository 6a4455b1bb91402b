#include "report/space/history_row.h"

#include "fold/fold.h"
#include "fold/liveness.h"
#include "report/json_values.h"
#include "report/version_description.h"
#include "store/space/removed_dirs.h"
#include "sys/clock.h"

/* For the keeper that is recording the end of a job. A stopped command must not hang a listing. */
#define PATIENCE (5 * SECOND)

static int read_summary(const char *dir, struct history_row *row)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    TRY(store_open(dir, false, &store));
    if (history_summary_load(&store, &row->summary))
        return 0;
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FOLD struct fold fold = {.scan = SCAN_FOR_NEW_WRITERS};
    TRY(history_open(dir, false, &history));
    row->running = !row->removed && liveness_seems_running(history);
    history->patience = row->running ? 1 : PATIENCE;
    fold.patient = row->running;
    if (history_fold(history, &fold) < 0 && history->stale) {
        history_cleanup(&history);
        TRY(history_open(dir, false, &history));
    }
    return history_summary_make(history, &row->summary);
}

struct history_row history_row_make(const struct found_history *found)
{
    struct history_row row = {removed_dir_former_path(found->dir), .removed = found->removed};
    row.error = row.path ? read_summary(found->dir, &row) : -ENOMEM;
    if (row.error)
        row.summary = (struct history_summary){.epoch = NAN, .step = NAN};
    if (row.removed)
        row.summary.live_bytes = 0;
    return row;
}

const char *history_row_health(const struct history_row *row)
{
    const struct history_summary *summary = &row->summary;
    return row->error                                                           ? "unreadable"
           : summary->damaged                                                   ? "damaged"
           : summary->needs_recovery                                            ? "needs-recovery"
           : summary->past_spike && summary->finite != FINITE_NO                ? "spike"
           : summary->finite == FINITE_YES                                      ? "finite"
           : summary->finite == FINITE_NO || summary->finite == FINITE_OLD_NANS ? "not-finite"
                                                                                : "unchecked";
}

json_t *history_row_json(const struct history_row *row)
{
    const struct history_summary *summary = &row->summary;
    return json_pack(
        "{so sI sI sb sI so so so ss sb so so}", "path", json_text(row->path), "versions",
        (json_int_t)summary->versions, "stored", (json_int_t)summary->stored_bytes, "removed",
        row->removed, "live", (json_int_t)summary->live_bytes, "latest",
        json_ordinal(summary->latest), "epoch", json_figure(summary->epoch), "step",
        json_figure(summary->step), "health", history_row_health(row), "running", row->running,
        "last_seen",
        json_text(summary->last_seen
                      ? version_time(&(struct version){.time = summary->last_seen}).text
                      : NULL),
        "error", json_text(row->error ? store_strerror(row->error) : NULL));
}
