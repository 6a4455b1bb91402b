#include "rollback/recovery.h"

#include "fold/evidence/neighbours.h"
#include "report/version_description.h"

#include <math.h>

/* A group goes back whole, so its members next door do not wait for their first reader. */
static int recover_neighbours(struct history *history, uint32_t version)
{
    CLEANUP(counterparts_free) counterparts others = {0};
    TRY(neighbours_find_counterparts(history, version, &others));
    VEC_EACH (other, &others) {
        AUTO_HISTORY struct history *next_door = NULL;
        TRY(history_open(other->dir, false, &next_door));
        TRY(history_recover(next_door, &(struct recovery){.patient = true}));
    }
    return 0;
}

static int run_recover(const struct invocation *call)
{
    bool automatic = flag_value(call, "automatic");
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FREE char *scope = NULL;
    AUTO_FREE char *above = find_directory_above(call->dir, &scope);
    if (open_unfolded(above ? above : call->dir, &history))
        return EXIT_FAILED;
    struct meter meter;
    struct recovery recovery = {automatic, .pace = meter_start(&meter, "recovering", 0)};
    int done = history_recover(history, &recovery);
    meter_end(&meter);
    int next_door = done > 0 && recovery.spread ? recover_neighbours(history, recovery.spread) : 0;
    done = next_door < 0 ? next_door : done;
    /* A reader who may not write here is told only if there is something to mend. */
    if (automatic && (done == -EACCES || done == -EROFS) && !history_awaits_recovery(history))
        return EXIT_FINE;
    if (done < 0)
        return fail_with(done, "'%s' may hold files of different saves: cannot recover",
                         history->store.dir_path);
    const struct version *live = history_kept(history, history_count(history));
    if (call->json)
        return json_print(json_pack("{sb so}", "recovered", done > 0, "version",
                                    json_figure(live ? live->number : NAN)));
    if (!done && !automatic)
        say("nothing to recover");
    return EXIT_FINE;
}

const struct command COMMAND_RECOVER = {
    .name = "recover",
    .summary = "put back the last complete checkpoint after a crash",
    .details = "If the last save died half-way, records it as an incomplete version and puts back "
               "each\ngroup of files that is broken, with the reason. Finishes a rollback that was "
               "cut short.\nProtected programs run this by themselves before they look at a "
               "checkpoint.",
    .flags = (const struct flag[]){{"automatic", NULL, NULL, 0}, {0}},
    .reports = true,
    .run = run_recover,
};
