#include "rollback/fork/fork.h"

#include "fold/evidence/experiment_index.h"
#include "fold/evidence/neighbour_groups.h"
#include "fold/live_files.h"
#include "ledger/dropped_state.h"
#include "ledger/record_writing.h"
#include "rollback/fork/fork_contents.h"
#include "rollback/fork/fork_extras.h"
#include "rollback/fork/fork_ledger.h"
#include "rollback/fork/fork_site.h"
#include "rollback/restore.h"
#include "store/space/history_index.h"
#include "sys/notice.h"

void fork_request_free(struct fork_request *request)
{
    strings_free(&request->unprotected);
    strings_free(&request->left_out);
}

struct forking {
    struct fork_request *request;
    struct lease packing; /* of the original, if we may take it */
    struct fork_site site;
    struct history *history;
    struct restore restore;
    const char *failed_path;
};

static void forking_free(struct forking *forking)
{
    lease_drop(&forking->packing);
    tree_free(&forking->restore.tree);
    history_cleanup(&forking->history);
    fork_site_close(&forking->site);
}

/* Pruning waits for the lease, and saves do not. Without it, contents are followed as they move. */
static int hold_original(struct forking *forking, struct buf *why)
{
    struct history *original = forking->request->history;
    const struct version *version = forking->request->version;
    lease_take(&original->store, LEASE_PACKING, true, &forking->packing);
    int result = history_refresh(original);
    if (result == 0)
        result = experiments_update(original);
    if (result < 0)
        return problem_with(why, result, "cannot read the history of '%s'",
                            original->store.dir_path);
    return version->pruned ? problem_say(why, "v%u has just been pruned", version->number) : 0;
}

static int begin_history(struct forking *forking)
{
    struct fork_request *request = forking->request;
    TRY(history_open(forking->site.staged, true, &forking->history));
    history_index_remove(forking->site.staged);
    TRY(history_lock(forking->history, true));
    TRY(fork_ledger_stage(request->history, request->version, forking->history));
    return tree_of(forking->history, request->version->number, &forking->restore.tree);
}

static int count_results(struct fork_request *request, const struct history *fork,
                         const struct tree *tree)
{
    AUTO_TREE struct tree whole;
    TRY(tree_of(request->history, request->version->number, &whole));
    VEC_EACH (entry, &whole.entries)
        request->foreign += (*entry)->type != ENTRY_FOLDER;
    VEC_EACH (entry, &tree->entries) {
        request->files += (*entry)->type != ENTRY_FOLDER;
        request->bytes += (*entry)->type == ENTRY_FILE ? (*entry)->stamp.size : 0;
    }
    request->foreign -= request->files;
    for (uint32_t number = 1; number <= history_count(fork); number++)
        request->versions += history_kept(fork, number) != NULL;
    return 0;
}

static int fill_directory(struct forking *forking)
{
    struct history *history = forking->history;
    struct restore *restore = &forking->restore;
    restore->history = history;
    TRY(restore_tree(restore, history->store.dir, &forking->failed_path));
    VEC_EACH (entry, &restore->tree.entries) {
        struct stamp stamp;
        TRY(live_stamp(history, (*entry)->track->path, &stamp));
        TRY(stage_stamp(history, (*entry)->track->path, &stamp));
    }
    return history_commit(history);
}

static int finish(struct forking *forking)
{
    struct fork_request *request = forking->request;
    TRY(fork_contents_bring(request, forking->packing.held, forking->history,
                            &forking->failed_path));
    lease_drop(&forking->packing);
    TRY(fill_directory(forking));
    TRY(count_results(request, forking->history, &forking->restore.tree));
    TRY(fork_extras_copy(request, forking->history, &forking->restore.tree, forking->site.path));
    history_unlock(forking->history);
    return fork_site_publish(&forking->site);
}

static int explain_failure(const struct forking *forking, int error, struct buf *why)
{
    const struct fork_request *request = forking->request;
    if (forking->failed_path)
        problem_with(why, error, "cannot fork '%s' of v%u to '%s'", forking->failed_path,
                     request->version->number, request->to);
    else
        problem_with(why, error, "cannot fork to '%s'", request->to);
    if (error == -EBADMSG)
        problem_hint(why, "nothing was made; `ckptsafe verify --repair` may heal it");
    else if (error_is_no_room(error))
        problem_hint(why, "nothing was made; `ckptsafe restore` needs room for one version only");
    return error;
}

static void warn_of_neighbours(const struct fork_request *request)
{
    CLEANUP(counterparts_free) counterparts rest = {0};
    neighbours_find_counterparts(request->history, request->version->number, &rest);
    VEC_EACH (other, &rest)
        if (other->sure)
            notice(NOTICE_WARNING, "the rest of this checkpoint is in '%s': fork that too",
                   other->dir);
}

int fork_run(struct fork_request *request, struct buf *why)
{
    CLEANUP(forking_free) struct forking forking = {request, .site = FORK_SITE_CLOSED};
    TRY(fork_site_open(&forking.site, request->history, request->to, why));
    TRY(hold_original(&forking, why));
    int result = begin_history(&forking);
    VEC_EACH (entry, &forking.restore.tree.entries)
        if (entry_lacks_optimizer(*entry))
            return entry_refuse_dropped(*entry, request->version->number, why);
    if (result < 0 || (result = finish(&forking)) < 0)
        return explain_failure(&forking, result, why);
    if (request->version->incomplete)
        notice(NOTICE_WARNING, "v%u is incomplete, and the fork has it as it is",
               request->version->number);
    fork_extras_warn(request, forking.history, &forking.restore.tree, forking.site.path);
    warn_of_neighbours(request);
    return 0;
}
