#include "fold/run_names.h"

struct names {
    struct map ranks;   /* "RANK RUN" to a log that has both */
    struct map masters; /* a rendezvous to the log of its rank 0, or to `names` if runs share it */
    struct map apart;   /* the runs that are shown to be launches of their own */
    struct arena arena;
};

static void names_free(struct names *names)
{
    map_free(&names->ranks);
    map_free(&names->masters);
    map_free(&names->apart);
    arena_free(&names->arena);
}

static int note_rank(struct names *names, struct log *log)
{
    char *key = str_format("%s %s", log->origin.rank, log->run);
    TRY(key ? arena_adopt(&names->arena, key) : -ENOMEM);
    TRY(map_put(&names->ranks, key, log));
    if (!log->rendezvous || !str_equal(log->origin.rank, "0"))
        return 0;
    const struct log *other = map_get(&names->masters, log->rendezvous);
    bool shared = other == (void *)names || (other && !str_equal(other->run, log->run));
    return map_put(&names->masters, log->rendezvous, shared ? (void *)names : log);
}

/* The run that the log may belong to instead of its own, or NULL. */
static const char *run_of_master(const struct names *names, const struct log *log)
{
    const struct log *master =
        log->rendezvous && log->origin.rank ? map_get(&names->masters, log->rendezvous) : NULL;
    return master && master != (const void *)names && !str_equal(master->run, log->run)
               ? master->run
               : NULL;
}

int run_names_unify(struct logs *logs)
{
    CLEANUP(names_free) struct names names = {0};
    VEC_EACH (log, &logs->all)
        if ((*log)->origin.rank)
            TRY(note_rank(&names, *log));
    VEC_EACH (log, &logs->all) {
        const char *run = run_of_master(&names, *log);
        AUTO_FREE char *key = run ? str_format("%s %s", (*log)->origin.rank, run) : NULL;
        if (run && (!key || map_get(&names.ranks, key)))
            TRY(map_put(&names.apart, (*log)->run, *log));
    }
    VEC_EACH (log, &logs->all) {
        const char *run = run_of_master(&names, *log);
        if (run && !map_get(&names.apart, (*log)->run))
            (*log)->run = run;
    }
    return 0;
}
