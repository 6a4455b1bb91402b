#include "sets/boundaries.h"

#include "sets/parts.h"
#include "sets/pointers.h"
#include "store/word_lists.h"
#include "sys/path.h"

/* How long a live writer must rest for its set to be shown: */
#define REST_IF_ASKED (250 * MILLISECOND) /* someone is waiting for it */
#define REST_IF_FAMILIAR (1 * SECOND)     /* it has the roles that the last one had */
#define REST_IF_NEW (4 * SECOND)
#define REST_IF_LACKING (60 * SECOND)
#define REST_PER_GAP 10

/* A pause stands out if it is this much longer than another. */
#define LONGER_THAN(pause) (4 * (pause) + 20 * MILLISECOND)

#define PAUSE_OF_TRAINING (2 * SECOND)

struct scan {
    const struct job_facts *facts;
    struct act *acts;
    size_t extent;
    int64_t epoch, step;     /* the set's, or NO_NUMBER */
    size_t saved;            /* members that are checkpoint files */
    const struct act *dated; /* a member in a step folder that has no number but a time */
};

static const struct act *past_find(const struct earlier_set *set, const struct act *act)
{
    return earlier_set_find(set, act->name.role.name);
}

/* The newest past set that saved this act's role, or NULL. `act` may be. */
static const struct earlier_set *past_with(const struct job_facts *facts, const struct act *act)
{
    for (size_t i = 0; act && i < facts->past_count; i++)
        if (past_find(&facts->past[i], act))
            return &facts->past[i];
    return NULL;
}

/* A version cannot be divided again. */
static bool shares_version(const struct scan *scan, const struct act *act)
{
    return act > scan->acts && act->version && act[-1].version == act->version;
}

static bool is_numbered(const struct act *act)
{
    return act->kind != ACT_DELETED && (act->name.step_folder || act_is_major(act)) &&
           !act->name.copy;
}

static bool is_dated(const struct act *act)
{
    return is_numbered(act) && act->name.step_folder && act->name.role.count == NO_NUMBER;
}

static bool has_sets_number(const struct scan *scan, const struct act *act)
{
    if (scan->dated && is_dated(act))
        return act->name.step_folder == scan->dated->name.step_folder &&
               strncmp(act->path, scan->dated->path, act->name.step_folder) == 0;
    /* A bare number passes for an epoch in a file's name, and for a step in a folder's. */
    if (is_numbered(act) && act->name.step_folder && scan->step == NO_NUMBER &&
        scan->epoch != NO_NUMBER && act->name.role.count == scan->epoch)
        return true;
    return is_numbered(act) && ((scan->epoch != NO_NUMBER && act->name.role.epoch == scan->epoch) ||
                                (scan->step != NO_NUMBER && act->name.role.step == scan->step));
}

static bool differ(int64_t a, int64_t b)
{
    return a != NO_NUMBER && b != NO_NUMBER && a != b;
}

static bool has_other_number(const struct scan *scan, const struct act *act)
{
    if (scan->dated && is_dated(act))
        return !has_sets_number(scan, act);
    return is_numbered(act) &&
           (differ(act->name.role.epoch, scan->epoch) || differ(act->name.role.step, scan->step));
}

static void join(struct scan *scan, struct act *act)
{
    act->in_set = true;
    scan->extent = MAX(scan->extent, (size_t)(act - scan->acts) + 1);
    scan->saved += act->kind == ACT_SAVED && (act->name.step_folder || act_is_major(act));
    scan->dated = !scan->dated && is_dated(act) ? act : scan->dated;
    if (is_numbered(act)) {
        scan->epoch = scan->epoch == NO_NUMBER ? act->name.role.epoch : scan->epoch;
        scan->step = scan->step == NO_NUMBER ? act->name.role.step : scan->step;
    }
}

/* The last member before `before` that saved this role, or tried to. */
static const struct act *earlier_save(const struct scan *scan, const struct act *before,
                                      const char *role)
{
    for (const struct act *act = MIN(before, scan->acts + scan->extent); act-- > scan->acts;)
        if (act->in_set && act->kind <= ACT_FAILED && str_equal(act->name.role.name, role))
            return act;
    return NULL;
}

/* How often the set has saved this act's role before it, or tried to. */
static unsigned round_of(const struct scan *scan, const struct act *act)
{
    unsigned round = 0;
    while ((act = earlier_save(scan, act, act->name.role.name)))
        round++;
    return round;
}

static bool repeats(const struct scan *scan, const struct act *act)
{
    const struct act *earlier =
        act_is_major(act) ? earlier_save(scan, act, act->name.role.name) : NULL;
    /* A file may be opened to append only to be synced, which shows when it is closed. */
    if (!earlier || (act->flags & EVENT_CONTINUES) ||
        (act->kind == ACT_PENDING && (act->flags & EVENT_APPENDED)))
        return false;
    /* A save that failed may be tried again, as long as nothing was saved meanwhile but others that
     * are being tried again with it. */
    unsigned round = round_of(scan, act);
    for (const struct act *since = earlier; since < scan->acts + scan->extent; since++)
        if (since->in_set && since->kind == ACT_SAVED && act_is_major(since) &&
            since->writer == earlier->writer && round_of(scan, since) < round)
            return true;
    return false;
}

/* new.pt to model.pt ends a save; model.pt to model.prev.pt begins the next. */
static bool publishes(const struct scan *scan, const struct act *act)
{
    const struct act *target = act + 1;
    if (!(act->flags & EVENT_MOVED) || target == scan->acts + scan->facts->count ||
        !(target->flags & EVENT_MOVED))
        return false;
    const char *name = path_base(target->name.role.name);
    return !text_mentions(name, "prev old bak backup") &&
           !str_starts(name, path_base(act->name.role.name)) &&
           !earlier_save(scan, act, target->name.role.name);
}

/* Clocks agree only within a host, so between hosts no pause is known. */
static int64_t pause_before(const struct scan *scan, size_t index)
{
    const struct act *act = &scan->acts[index];
    const struct run_writer *writers = scan->facts->writers;
    return index && writers[act->writer].host == writers[act[-1].writer].host
               ? MAX(0, time_span(act[-1].ended, act->began))
               : 0;
}

static const struct act *first_major(const struct scan *scan)
{
    for (const struct act *act = scan->acts; act < scan->acts + scan->extent; act++)
        if (act->in_set && act->kind == ACT_SAVED && act_is_major(act))
            return act;
    return NULL;
}

/* The next checkpoint file that the act's writer saves or tries to, or NULL. */
static const struct act *next_major(const struct scan *scan, const struct act *act)
{
    for (const struct act *next = act + 1; next < scan->acts + scan->facts->count; next++)
        if (next->writer == act->writer && act_is_major(next))
            return next;
    return NULL;
}

/* A scratch file is made and deleted on the way to a checkpoint: its writer goes straight on to a
 * file that the set lacks, or the past has the rest of the set and never had this. */
static bool was_scratch(const struct scan *scan, const struct act *saved, const struct act *deleted)
{
    const struct act *next = next_major(scan, deleted), *other = NULL;
    if (!saved->fresh || saved->version || (deleted->flags & EVENT_MOVED) ||
        !str_equal(saved->path, deleted->path))
        return false;
    for (const struct act *act = saved + 1; act < deleted; act++)
        other = act->in_set && act->kind == ACT_SAVED && act_is_major(act) ? act : other;
    if (!next)
        return past_with(scan->facts, other) && !past_with(scan->facts, saved);
    if (earlier_save(scan, deleted, next->name.role.name) || has_other_number(scan, next) ||
        roles_are_siblings(next->name.role.name, saved->name.role.name))
        return false;
    const struct earlier_set *past = past_with(scan->facts, next);
    return past ? !past_find(past, saved)
                : pause_before(scan, deleted - scan->acts) <=
                      (other ? PAUSE_OF_TRAINING : PAUSE_OF_WORK);
}

static bool deletes_member(const struct scan *scan, const struct act *act)
{
    for (const struct act *member = scan->acts; member < scan->acts + scan->extent; member++)
        if (member->in_set && member->kind == ACT_SAVED &&
            (act_is_numbered(member) || act_is_major(member)) &&
            (str_equal(member->path, act->path) || path_below(act->path, member->path)))
            return !publishes(scan, act) && !was_scratch(scan, member, act);
    return false;
}

/* After a short save, the next checkpoint can begin with a file that the short one left out. Its
 * step key shows that; or else that it used to come first, and now comes after a pause. */
static bool follows_short_save(const struct scan *scan, const struct act *act)
{
    const struct act *major = first_major(scan);
    if (!major || !act_is_major(act) || act->writer != major->writer || act_is_numbered(act) ||
        act->name.copy != major->name.copy || part_of(act) == PART_SHARD)
        return false;
    const struct earlier_set *past = past_with(scan->facts, act);
    const struct act *earlier = past_find(past, act), *earlier_major = past_find(past, major);
    if (!earlier_major || earlier >= earlier_major)
        return false;
    int keys = keys_compare(&earlier->holds, &earlier_major->holds) == KEYS_AGREE
                   ? keys_compare(&act->holds, &major->holds)
                   : 0;
    return keys ? keys == KEYS_DIFFER : pause_before(scan, act - scan->acts) > PAUSE_OF_WORK;
}

/* agent_2.pt after agent_1.pt may be another agent's. It is the next checkpoint if it is a new
 * file, comes after a pause, and holds another step. A blind save tells of no file and no pause. */
static bool counts_by_other_word(const struct scan *scan, const struct act *act)
{
    const struct act *major = first_major(scan);
    return major && act->kind == ACT_SAVED && act_is_major(act) && act->writer == major->writer &&
           (act->fresh || (act->flags & EVENT_BLIND)) && part_of(act) != PART_SHARD &&
           roles_are_siblings(act->name.role.name, major->name.role.name) &&
           keys_compare(&act->holds, &major->holds) == KEYS_DIFFER &&
           (((act->flags | major->flags) & EVENT_BLIND) ||
            pause_before(scan, act - scan->acts) > PAUSE_OF_WORK);
}

/* Numbered folders that are experiments share no set, unless they are those of ranks. */
static bool is_of_other_folder(const struct scan *scan, const struct act *act)
{
    const struct act *first = scan->acts;
    return scan->saved && act_is_major(act) && act->name.experiment_folder &&
           first->name.experiment_folder && !act->ranked &&
           strncmp(act->path, first->path, act->name.experiment_folder + 1) != 0;
}

static bool starts_next(const struct scan *scan, const struct act *act)
{
    if (shares_version(scan, act))
        return false;
    if (act->kind == ACT_DELETED)
        return deletes_member(scan, act);
    if (act->kind == ACT_WIPE)
        return scan->saved > 0;
    if (act->kind == ACT_FOLDER && scan->saved && !has_sets_number(scan, act))
        return true;
    return has_other_number(scan, act) || repeats(scan, act) || is_of_other_folder(scan, act) ||
           follows_short_save(scan, act) || counts_by_other_word(scan, act);
}

static bool came_with_first(const struct scan *scan, const struct act *act)
{
    return past_find(past_with(scan->facts, first_major(scan)), act);
}

/* A sidecar that counts as its set does, and not as the next, was only late. */
static bool counts_with_set(const struct scan *scan, const struct act *act, const struct act *next)
{
    const struct act *major = first_major(scan);
    const struct role *own = &act->name.role, *coming = &next->name.role;
    if (!major || act->kind > ACT_FAILED || act_is_major(act))
        return false;
    return (own->epoch == scan->epoch && differ(own->epoch, coming->epoch)) ||
           (own->step == scan->step && differ(own->step, coming->step)) ||
           (keys_compare(&act->holds, &major->holds) == KEYS_AGREE &&
            keys_compare(&act->holds, &next->holds) == KEYS_DIFFER);
}

static bool points_into_set(const struct scan *scan, const struct act *act)
{
    const struct act *major = first_major(scan);
    return major && act_is_numbered(major) && pointer_names(act, major);
}

/* Whether this member could as well be the start of the next set. */
static bool could_lead(const struct scan *scan, const struct act *act, const struct act *next)
{
    if (act == first_major(scan) || act->writer != next->writer || act->kind == ACT_FOLDER ||
        has_sets_number(scan, act) || act->version || counts_with_set(scan, act, next) ||
        points_into_set(scan, act))
        return false;
    return act->kind == ACT_DELETED ||
           (!roles_are_siblings(act->name.role.name, next->name.role.name) &&
            part_of(act) != PART_STATE && !came_with_first(scan, act));
}

/* Whether the act has a role that is new to a set that is otherwise familiar. */
static bool is_new_role(const struct scan *scan, const struct act *act, uint32_t writer)
{
    const struct act *major = first_major(scan);
    return major && act > major && act->kind <= ACT_PENDING && act->writer == writer &&
           past_with(scan->facts, major) && !came_with_first(scan, act) &&
           !shares_version(scan, act);
}

/* A new role that ends the set, by coming again or by its number, began another series: the next
 * trial of a sweep. With it go the new roles that have its name, and those that came just before it
 * after a pause. Returns where they begin, or `next`. */
static size_t start_of_new_series(const struct scan *scan, size_t next)
{
    const struct act *act = &scan->acts[next], *major = first_major(scan);
    const struct act *earlier = earlier_save(scan, act, act->name.role.name),
                     *first = earlier ? earlier : act;
    if (!act_is_major(act) || !is_new_role(scan, first, act->writer) ||
        (earlier && is_numbered(major) && has_sets_number(scan, first)) ||
        (part_is_state(part_of(first)) && first->name.stem == major->name.stem))
        return next;
    size_t start = first - scan->acts;
    bool unbroken = pause_before(scan, start) <= PAUSE_OF_WORK;
    for (size_t at = start - 1; is_new_role(scan, &scan->acts[at], act->writer); at--) {
        bool paused = pause_before(scan, at) > PAUSE_OF_WORK;
        if ((unbroken && paused) ||
            (first->name.stem && scan->acts[at].name.stem == first->name.stem))
            start = at;
        unbroken &= !paused;
    }
    return start;
}

/* Whether a sidecar just before the cut was written for the checkpoint after it. */
static bool sidecar_leads(const struct scan *scan, size_t index)
{
    const struct act *act = &scan->acts[index];
    if (act->kind > ACT_FAILED || act_is_major(act) || act->name.step_folder || act->version)
        return false;
    if (act_is_numbered(&act[1]) && pointer_names(act, &act[1]))
        return true;
    if (points_into_set(scan, act))
        return false;
    const struct act *earlier = earlier_save(scan, act, act->name.role.name);
    return (act->flags & EVENT_LEADS) ||
           (earlier && (earlier < first_major(scan) ||
                        pause_before(scan, index) > pause_before(scan, index + 1)));
}

/* The act at `next` belongs to the next set. So may some before it. */
static size_t choose_cut(const struct scan *scan, size_t next)
{
    size_t cut = next = start_of_new_series(scan, next);
    bool ordinary = false;
    int64_t longest = LONGER_THAN(pause_before(scan, next));
    for (size_t index = next - 1;
         index > 0 && could_lead(scan, &scan->acts[index], &scan->acts[next]); index--) {
        /* A wrong cut shifts every later set, so a file like any other needs a pause that no
         * serialising or scheduling explains. */
        const struct act *act = &scan->acts[index];
        ordinary |= act->kind != ACT_DELETED && act_is_major(act) && !act->name.copy;
        if (pause_before(scan, index) > MAX(longest, ordinary ? PAUSE_OF_TRAINING : 0))
            longest = pause_before(scan, cut = index);
    }
    while (cut > 1 && sidecar_leads(scan, cut - 1))
        cut--;
    return cut;
}

static bool completes(const struct scan *scan, const struct act *act)
{
    const struct act *major = first_major(scan);
    return act->kind <= ACT_PENDING && !starts_next(scan, act) &&
           !earlier_save(scan, act, act->name.role.name) &&
           (has_sets_number(scan, act) || came_with_first(scan, act) ||
            (major && roles_are_siblings(major->name.role.name, act->name.role.name)));
}

/* What the set would be without, were its writers to die now. */
struct shortfall {
    bool member; /* it may yet come */
    bool marker; /* its layout's last file, which has to */
    bool failed;
    int64_t allowance;
};

static int shortfall_of(const struct scan *scan, struct shortfall *shortfall)
{
    AUTO_GROUPS struct groups groups = {0};
    struct ending now = {ENDING_DIED, scan->acts[scan->extent - 1].ended};
    TRY(groups_judge(scan->facts, scan->extent, now, &groups));
    *shortfall = (struct shortfall){0};
    EACH_ACT (act, scan->facts, scan->extent) {
        const struct reason *reason = act->group ? &act->group->reason : NULL;
        bool changed = act->kind != ACT_FAILED || (act->flags & EVENT_SPOILED);
        if (!reason || !reason->lacks || !changed)
            continue;
        shortfall->failed |= reason->rule == RULE_SAVE_FAILED;
        shortfall->marker |= reason->rule == RULE_LACKS_LAYOUT && act->group->earlier;
        shortfall->member |= reason->rule != RULE_SAVE_FAILED;
        shortfall->allowance =
            MAX(shortfall->allowance,
                member_allowance(map_get(&groups.members.by_role, reason->lacks)));
    }
    return 0;
}

static void note_end(struct ending *ending, const struct run_writer *writer)
{
    static const enum ending_kind KINDS[] = {[WRITER_EXITED] = ENDING_EXITED,
                                             [WRITER_STOPPED] = ENDING_STOPPED,
                                             [WRITER_FAILED] = ENDING_DIED};
    enum ending_kind kind = KINDS[writer->state];
    /* The first to die is the one that cut the set short. */
    if (kind > ending->kind || (kind == ending->kind && writer->last_seen < ending->time))
        *ending = (struct ending){kind, writer->last_seen};
}

static bool is_of_job(const struct scan *scan, size_t writer)
{
    return scan->facts->writers[writer].job == scan->facts->writers[scan->acts->writer].job;
}

/* A fast rank has gone on to the next set; takes in the slower ones' parts of this one. It stays
 * open if more of them are to come. */
static int catch_up(struct scan *scan, size_t cut, uint32_t fast, struct set *set)
{
    const struct job_facts *facts = scan->facts;
    AUTO_FREE bool *gone_on = calloc(facts->writer_count, sizeof *gone_on);
    if (!gone_on)
        return -ENOMEM;
    gone_on[fast] = true;
    size_t behind = facts->writer_count - 1;
    bool writing = false, awaited = false;
    for (struct act *act = scan->acts + cut; behind && act < scan->acts + facts->count; act++) {
        if (gone_on[act->writer] || act->kind > ACT_PENDING)
            continue;
        if (!completes(scan, act)) {
            gone_on[act->writer] = true;
            behind--;
        } else if (act->kind == ACT_PENDING) {
            writing = true;
        } else {
            join(scan, act);
        }
    }
    for (size_t i = 0; i < facts->writer_count; i++) {
        awaited |= !gone_on[i] && is_of_job(scan, i) && facts->writers[i].state == WRITER_ALIVE;
        if (!gone_on[i] && is_of_job(scan, i) && facts->writers[i].state >= WRITER_STOPPED)
            note_end(&set->ending, &facts->writers[i]);
    }
    int64_t waited =
        time_span(facts->acts[cut].ended, facts->acts[facts->count - 1].ended) + facts->idle;
    struct shortfall shortfall = {0};
    if (awaited && waited < REST_IF_LACKING)
        TRY(shortfall_of(scan, &shortfall));
    set->state = !facts->force && (writing || shortfall.member) ? SET_OPEN : SET_ENDED;
    return 0;
}

/* The longest pause between two files of a checkpoint, or a part of that before a sidecar. */
static int64_t longest_gap(const struct act *list, size_t count, bool past)
{
    int64_t gap = 0;
    const struct act *before = NULL;
    for (const struct act *act = list; act < list + count; act++) {
        if (act->kind != ACT_SAVED || !(past || act->in_set) || !(before || act_is_major(act)))
            continue;
        if (before && before->process == act->process)
            gap = MAX(gap, time_span(before->ended, act->began) / (act_is_major(act) ? 1 : 5));
        before = act;
    }
    return MIN(gap, 3600 * SECOND);
}

/* Whether the set has done all that the last one like it did. */
static bool is_like(const struct scan *scan, const struct earlier_set *past)
{
    size_t done = 0;
    EACH_ACT (act, scan->facts, scan->extent)
        done += act->kind != ACT_FAILED && act->kind != ACT_FOLDER;
    return past && done >= past->count;
}

static int64_t rest_needed(const struct scan *scan, const struct shortfall *shortfall)
{
    const struct earlier_set *past = past_with(scan->facts, first_major(scan));
    if (scan->facts->prompt)
        return shortfall->member     ? MAX(REST_IF_ASKED, shortfall->allowance)
               : is_like(scan, past) ? 0
                                     : REST_IF_ASKED;
    int64_t least = shortfall->member || !scan->saved ? REST_IF_LACKING
                    : past                            ? REST_IF_FAMILIAR
                                                      : REST_IF_NEW;
    return MAX(least, REST_PER_GAP * MAX(longest_gap(scan->acts, scan->extent, false),
                                         past ? longest_gap(past->acts, past->count, true) : 0));
}

/* Where each file has a process of its own, that one's exit says nothing of the checkpoint. */
static bool is_work_of_children(const struct scan *scan)
{
    const struct earlier_set *past = past_with(scan->facts, first_major(scan));
    return past && past->acts->process != past->acts[past->count - 1].process &&
           !scan->facts->writers[scan->acts->writer].veteran;
}

/* Nothing in the names has ended the set, so its writers must. */
static int end_by_writers(const struct scan *scan, struct set *set)
{
    const struct job_facts *facts = scan->facts;
    bool alive = false, writing = false, folder = false, others = false;
    for (const struct act *act = scan->acts; act < scan->acts + facts->count; act++) {
        alive |= facts->writers[act->writer].state == WRITER_ALIVE;
        note_end(&set->ending, &facts->writers[act->writer]);
        folder |= act->kind == ACT_FOLDER;
        /* Not a file that its writer has kept open since before the set, such as an HDF5 log. */
        writing |= act->kind == ACT_PENDING &&
                   !(act->writer == scan->acts->writer && act->began < scan->acts->began);
    }
    for (size_t i = 0; i < facts->writer_count; i++) {
        others |= is_of_job(scan, i) && facts->writers[i].state == WRITER_ALIVE;
        if (is_of_job(scan, i) && facts->writers[i].ranked && facts->writers[i].veteran)
            note_end(&set->ending, &facts->writers[i]);
    }
    if (facts->root_failed && set->ending.kind < ENDING_STOPPED && is_work_of_children(scan))
        set->ending = (struct ending){ENDING_DIED, scan->acts[scan->extent - 1].ended +
                                                       MIN(facts->idle, SPAN_MAX)};
    struct shortfall shortfall;
    TRY(shortfall_of(scan, &shortfall));
    bool more_may_come = others || facts->root_alive || (facts->launched && facts->patient);
    set->state = SET_ENDED;
    set->wanting = shortfall.member;
    if (!alive && (set->ending.kind >= ENDING_STOPPED || shortfall.failed))
        return 0;
    if (facts->force) {
        set->ending.kind = ENDING_WENT_ON;
        return 0;
    }
    if (!alive && !(more_may_come && (facts->patient || shortfall.member)))
        return 0;
    bool for_ever =
        alive && (writing || shortfall.marker || shortfall.failed || (folder && !scan->saved));
    int64_t needed = rest_needed(scan, &shortfall);
    set->due = for_ever ? 0 : needed - MIN(needed, facts->idle);
    /* While another writer may come, only a long wait shows that none will. */
    bool may_end = !alive && !others && !facts->prompt;
    set->state = for_ever || set->due ? SET_OPEN : may_end ? SET_ENDED : SET_RESTING;
    if (set->state == SET_RESTING)
        set->ending.kind = ENDING_WENT_ON;
    return 0;
}

int set_find_first(const struct job_facts *facts, struct set *set)
{
    struct scan scan = {facts, facts->acts, .epoch = NO_NUMBER, .step = NO_NUMBER};
    size_t next = 0;
    for (; next < facts->count && !starts_next(&scan, &facts->acts[next]); next++)
        if (facts->acts[next].kind != ACT_PENDING)
            join(&scan, &facts->acts[next]);
    *set = (struct set){.last = next == facts->count};
    if (!scan.extent)
        return 0;
    if (!set->last) {
        size_t cut = next == scan.extent ? choose_cut(&scan, next) : scan.extent;
        while (scan.extent > cut)
            facts->acts[--scan.extent].in_set = false;
        TRY(catch_up(&scan, cut, facts->acts[next].writer, set));
    } else {
        TRY(end_by_writers(&scan, set));
    }
    set->extent = scan.extent;
    return set->state == SET_OPEN ? 0 : groups_judge(facts, set->extent, set->ending, &set->groups);
}

void set_free(struct set *set)
{
    groups_free(&set->groups);
}

size_t set_gather_acts(const struct job_facts *facts, const struct set *set)
{
    size_t count = 0;
    EACH_ACT (act, facts, set->extent) {
        struct act moved = *act, *place = facts->acts + count++;
        memmove(place + 1, place, (act - place) * sizeof *act);
        *place = moved;
    }
    return count;
}
