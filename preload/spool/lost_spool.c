#include "preload/spool/lost_spool.h"

#include "spool/losses.h"
#include "spool/owners.h"
#include "store/log/writer_log.h"
#include "store/settings.h"
#include "sys/locked.h"
#include "sys/notice.h"

/* No thread goes on before the stores have been told. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned losses;

static void declare_deleted(const struct store *store, const char *log, uint64_t events)
{
    loss_declare(store, log, events);
}

/* The disk may come back, with changes that the program has long overtaken. */
static void declare_failed(const struct store *store, const char *log, uint64_t events)
{
    loss_record(store, log, 0, 0);
    loss_declare(store, log, events);
}

bool lost_spool_has_failed(void)
{
    LOCKED(&lock);
    if (spool_is_abandoned())
        return true;
    int error = spool_failure(settings()->spool);
    if (!error)
        return false;
    bool used = owner_is_named();
    notice_once("", "saves go direct, as the spool in '%s' has failed: %s%s", settings()->spool,
                strerror(-error), used ? ". What had not drained is lost" : "");
    if (used) {
        writer_log_each(declare_failed);
        spool_abandon();
        losses++;
    }
    return true;
}

void lost_spool_check_for_deletion(struct spool *spool)
{
    LOCKED(&lock);
    if (owner_is_forgotten(spool) <= 0)
        return;
    notice(NOTICE_WARNING, "the spool in '%s' has been deleted, with any save that had not drained",
           spool->dir);
    writer_log_each(declare_deleted);
    owner_introduce(spool);
    losses++;
}

unsigned lost_spool_count(void)
{
    LOCKED(&lock);
    return losses;
}

void lost_spool_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
