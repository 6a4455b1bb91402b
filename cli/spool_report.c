#include "cli/spool_report.h"

#include "cli/history_lookup.h"
#include "cli/output.h"
#include "report/version_table.h"
#include "store/settings.h"
#include "sys/text.h"

#define STALE_SHOWN 5

static void put_backlog(struct buf *out, const struct backlog *backlog)
{
    size_t others = backlog->entries - backlog->files;
    if (!backlog->entries)
        buf_puts(out, "nothing");
    if (backlog->files)
        buf_printf(out, "%zu file%s (%s)", backlog->files, plural(backlog->files),
                   text_size(backlog->bytes).text);
    if (others)
        buf_printf(out, backlog->files ? " and %zu other change%s" : "%zu change%s", others,
                   plural(others));
    buf_puts(out, " to drain");
    if (backlog->since)
        buf_printf(out, ", the oldest from %s ago", version_table_age(backlog->since).text);
}

static void print_own(const struct own_spool *own)
{
    AUTO_BUF struct buf text = {0};
    put_backlog(&text, &own->backlog);
    say("%-10s %s: %s%s", "spool", own->dir, buf_text(&text),
        !own->backlog.entries ? ""
        : own->draining       ? "; the drainer is running"
                              : "; no drainer is running");
    if (own->backlog.error)
        say("%-10s cannot drain '%s': %s; see `ckptsafe drain --help`", "attention",
            own->backlog.failed_path, drainer_strerror(own->backlog.error));
    for (size_t i = 0; i < MIN(own->stale.count, STALE_SHOWN); i++)
        say("%-10s %s", "stale", own->stale.items[i]);
    if (own->stale.count > STALE_SHOWN)
        say("%-10s and %zu more", "stale", own->stale.count - STALE_SHOWN);
}

void spool_report_print(const struct spool_status *status)
{
    VEC_EACH (own, &status->own)
        print_own(own);
    VEC_EACH (other, &status->announced) {
        AUTO_BUF struct buf text = {0};
        put_backlog(&text, &other->backlog);
        say("%-10s %s on %s: %s", "spool", other->dir, other->host, buf_text(&text));
    }
}

int spool_report_without_store(const struct invocation *call, int error)
{
    AUTO_SPOOL_STATUS struct spool_status status = {0};
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_FREE char *dir = lookup_future_path(call->dir);
    if (!dir || spool_status_gather_without_store(dir, &status) < 0 || !status.own.count ||
        !status.own.items->backlog.entries)
        return error;
    buf_free(call->why);
    if (!settings()->no_keeper && spool_open(settings()->spool, false, &spool) == 0)
        status.own.items->draining = drainer_start(&spool) == 0;
    if (call->json)
        return print_json(json_pack("{so sn si so}", "directory", json_text(dir), "store",
                                    "versions", 0, "spools", spool_status_json(&status)),
                          call->why);
    say("%-10s %s", "directory", dir);
    say("%-10s %s", "versions", "none yet");
    spool_report_print(&status);
    return EXIT_FINE;
}
