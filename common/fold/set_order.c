#include "fold/set_order.h"

#include "fold/evidence/neighbour_groups.h"
#include "fold/set_recording.h"
#include "fold/unprotected_ranks.h"

static bool saved_earlier(const struct job *job, const struct act *later)
{
    for (const struct act *act = job_first_act(job);
         act < job->acts.items + job->acts.count && act->ended < later->ended; act++)
        if (act->kind == ACT_SAVED && logged_of(act) && !logged_of(act)->taken &&
            str_equal(act->path, later->path))
            return true;
    return false;
}

/* Another job whose save this job's set has replaced. Its version must come first. */
static struct job *overwritten_by(const struct runs *runs, const struct job *job)
{
    VEC_EACH (other, &runs->jobs) {
        if (*other == job || !job_has_acts(*other) ||
            job_first_act(*other)->ended > job_first_act(job)[job->set.extent - 1].ended)
            continue;
        EACH_ACT (act, &job->facts, job->set.extent)
            if (!act->version && (act->kind == ACT_SAVED || act->kind == ACT_DELETED) &&
                saved_earlier(*other, act))
                return *other;
    }
    return NULL;
}

/* Its writer has ended and another job has saved since. Were its last set left open for a writer
 * that may yet come, it would be numbered after that job's. */
static bool is_overtaken(const struct runs *runs, const struct job *job)
{
    const struct act *last = VEC_LAST(&job->acts);
    if (last->version || job->run->writers.items[last->writer].state == WRITER_ALIVE)
        return false;
    VEC_EACH (other, &runs->jobs)
        if (job_has_acts(*other) && job_first_act(*other)->began > last->ended)
            return true;
    return false;
}

/* Whether something has gone wrong in the run that this store may have seen only a part of. */
static bool needs_review(const struct job *job)
{
    bool troubled = job->set.ending.kind >= ENDING_STOPPED;
    VEC_EACH (log, &job->run->logs)
        troubled |= (*log)->had_failures;
    return troubled && job->set.last && job->set.state == SET_ENDED;
}

/* Of the jobs that may have another set, the one whose next act came first; or NULL. */
static struct job *next_job(const struct runs *runs)
{
    struct job *job = NULL;
    VEC_EACH (other, &runs->jobs)
        if (job_has_acts(*other) && !(*other)->waiting &&
            (!job || job_first_act(*other)->ended < job_first_act(job)->ended))
            job = *other;
    return job;
}

int sets_record_in_order(struct history *history, const struct logs *logs, struct runs *runs,
                         struct set_request request, int64_t *due)
{
    struct set_request prompt = request, forced = request;
    prompt.prompt = forced.force = true;
    prompt.force = false;
    *due = 0;
    for (struct job *job; (job = next_job(runs));) {
        TRY(job_find_set(history, job, request));
        if (job->set.state == SET_OPEN && !request.prompt && is_overtaken(runs, job))
            TRY(job_find_set(history, job, prompt));
        if ((job->waiting = job->set.state == SET_OPEN)) {
            bool unseen = !VEC_LAST(&job->acts)->version && job->set.due;
            if (unseen && (!*due || job->set.due < *due))
                *due = job->set.due;
            TRY(unprotected_ranks_review(history, job));
            continue;
        }
        struct job *earlier = overwritten_by(runs, job);
        if (earlier)
            TRY(job_find_set(history, earlier, forced));
        if (earlier && earlier->set.state != SET_OPEN)
            job = earlier;
        if (needs_review(job))
            TRY(neighbours_review(history, job));
        TRY(unprotected_ranks_review(history, job));
        job->waiting = job->set.state == SET_RESTING;
        TRY(job_record_set(history, logs, job));
    }
    return 0;
}
