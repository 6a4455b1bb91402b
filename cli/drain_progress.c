#include "cli/drain_progress.h"

#include "cli/output.h"
#include "spool/spool_notices.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/text.h"
#include "upkeep/drain/store_spools.h"

#define BAR_FROM (300 * MILLISECOND)
#define BAR_EVERY (100 * MILLISECOND)
#define BAR_WIDTH 16
#define LINE_FROM (1 * SECOND)
#define LINE_EVERY (30 * SECOND)
#define SECONDS_LEFT_MAX (99 * 3600)

static void put_figures(struct buf *out, uint64_t done, uint64_t total, int64_t elapsed)
{
    double rate = (double)done * SECOND / (double)elapsed;
    buf_printf(out, "%s of %s", text_size(done).text, text_size(total).text);
    if (rate < 1)
        return;
    int left = (int)MIN((double)(total - done) / rate + 0.5, SECONDS_LEFT_MAX);
    buf_printf(out, ", %s/s, %d:%02d left", text_size((uint64_t)rate).text, left / 60, left % 60);
}

static void put_bar(struct buf *out, uint64_t done, uint64_t total)
{
    int full = total ? (int)(BAR_WIDTH * (double)done / (double)total) : 0;
    buf_puts(out, "draining [");
    for (int i = 0; i < BAR_WIDTH; i++)
        buf_puts(out, i < full ? "#" : "-");
    buf_puts(out, "] ");
}

/* A log gets no early line for a drain of small files, which only a busy machine makes slow. */
static int64_t next_showing(const struct drain_progress *progress, bool bar, uint64_t total)
{
    if (progress->shown)
        return progress->shown + (bar ? BAR_EVERY : LINE_EVERY);
    return progress->began + (bar ? BAR_FROM : total >= MIB ? LINE_FROM : LINE_EVERY);
}

int drain_progress_step(void *context, uint64_t done, uint64_t total)
{
    struct drain_progress *progress = context;
    AUTO_BUF struct buf line = {0};
    int64_t now = clock_steady();
    bool bar = progress_has_terminal();
    /* A command may wait for one spool after another. */
    if (!progress->began || done < progress->done)
        progress->began = now;
    progress->done = done;
    if (now <= MAX(progress->began, next_showing(progress, bar, total)) ||
        settings()->log == NOTICE_LOSS)
        return 0;
    progress->shown = now;
    if (bar)
        put_bar(&line, done, total);
    put_figures(&line, done, total, now - progress->began);
    if (bar)
        print_progress(buf_text(&line));
    else
        notice(NOTICE_WARNING, "draining the spool: %s", buf_text(&line));
    return 0;
}

void drain_progress_end(struct drain_progress *progress)
{
    if (TAKE(*progress, (struct drain_progress){0}).shown)
        print_progress("");
}

int drain_wait(struct spool *spool, struct drain_goal goal, struct buf *why)
{
    AUTO_DRAIN_PROGRESS struct drain_progress progress = {0};
    struct backlog left = {0};
    if (!goal.step) {
        goal.step = drain_progress_step;
        goal.context = &progress;
    }
    int result = drainer_await(spool, goal, &left);
    spool_notices_pass_on(spool);
    return result < 0 ? store_spools_problem(spool, &left, result, why) : 0;
}
