#include "report/spool_status.h"

#include "fold/logs.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "upkeep/drain/store_spools.h"

int spool_stale_files(const struct spool *spool, strings *paths)
{
    AUTO_STRINGS strings names = {0};
    dir_list_at(spool->root, SPOOL_STALE, &names);
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = str_format("%s/" SPOOL_STALE "/%s", spool->path, *name);
        TRY(path ? strings_add(paths, path) : -ENOMEM);
    }
    return 0;
}

static int add_own(struct spool_status *status, const char *spool_dir, const char *dir)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    struct own_spool own = {.dir = arena_text(&status->texts, spool_dir)};
    if (spool_open(spool_dir, false, &spool) < 0 || spool_failure(spool_dir))
        return 0;
    TRY(own.dir ? drainer_backlog(&spool, &(struct drain_goal){.dir = dir}, &own.backlog)
                : -ENOMEM);
    own.draining = drainer_is_running(&spool);
    TRY(VEC_PUSH(&status->own, own));
    return spool_stale_files(&spool, &VEC_LAST(&status->own)->stale);
}

static bool is_in_own(const struct spool_status *status, const struct log *log)
{
    VEC_EACH (own, &status->own)
        if (str_equal(own->dir, log->spool))
            return log->spool_here || (log->local && log->is_mine && own->backlog.entries);
    return false;
}

static struct backlog *backlog_of(struct spool_status *status, const struct log *log)
{
    const char *host = log->origin.host ? log->origin.host : "unknown";
    VEC_EACH (each, &status->announced)
        if (str_equal(each->host, host) && str_equal(each->dir, log->spool))
            return &each->backlog;
    struct announced_spool fresh = {arena_text(&status->texts, host),
                                    .dir = arena_text(&status->texts, log->spool)};
    return !fresh.host || !fresh.dir || VEC_PUSH(&status->announced, fresh) < 0
               ? NULL
               : &VEC_LAST(&status->announced)->backlog;
}

static int add_announced(struct spool_status *status, const struct log *log)
{
    VEC_EACH (logged, &log->events) {
        const struct event *event = &logged->event;
        if (!logged_waits_in_spool(logged))
            continue;
        struct backlog *backlog = backlog_of(status, log);
        if (!backlog)
            return -ENOMEM;
        bool is_file = event->kind == EVENT_SAVE && S_ISREG(event->after.mode);
        backlog->since = backlog->entries++ ? MIN(backlog->since, event->time) : event->time;
        backlog->files += is_file;
        backlog->bytes += is_file ? event->after.size : 0;
    }
    return 0;
}

int spool_status_gather(struct history *history, struct spool_status *status)
{
    AUTO_STRINGS strings dirs = {0};
    AUTO_LOGS struct logs logs = {0};
    TRY(store_spools_find(history, &dirs));
    TRY(logs_load_spooling(history, &logs));
    VEC_EACH (dir, &dirs)
        TRY(add_own(status, *dir, history->store.dir_path));
    VEC_EACH (log, &logs.all)
        if ((*log)->spool && !is_in_own(status, *log))
            TRY(add_announced(status, *log));
    return 0;
}

int spool_status_gather_without_store(const char *dir, struct spool_status *status)
{
    return settings()->spool ? add_own(status, settings()->spool, dir) : 0;
}

static json_t *backlog_json(const char *host, const char *dir, const struct backlog *backlog)
{
    return json_pack(
        "{so so sI sI sI so so so sn sn}", "host", json_text(host), "spool", json_text(dir),
        "changes", (json_int_t)backlog->entries, "files", (json_int_t)backlog->files, "bytes",
        (json_int_t)backlog->bytes, "age_seconds",
        backlog->since ? json_integer(MAX(0, clock_wall() - backlog->since) / SECOND) : json_null(),
        "error", json_text(backlog->error ? drainer_strerror(backlog->error) : NULL), "error_path",
        json_text(backlog->error ? backlog->failed_path : NULL), "drainer", "stale");
}

json_t *spool_status_json(const struct spool_status *status)
{
    json_t *list = json_array();
    VEC_EACH (own, &status->own) {
        json_t *spool = backlog_json(NULL, own->dir, &own->backlog);
        json_object_set_new(spool, "drainer", json_boolean(own->draining));
        json_object_set_new(spool, "stale", json_texts(&own->stale));
        json_array_append_new(list, spool);
    }
    VEC_EACH (other, &status->announced)
        json_array_append_new(list, backlog_json(other->host, other->dir, &other->backlog));
    return list;
}

void spool_status_free(struct spool_status *status)
{
    VEC_EACH (own, &status->own)
        strings_free(&own->stale);
    VEC_FREE(&status->own);
    VEC_FREE(&status->announced);
    arena_free(&status->texts);
}
